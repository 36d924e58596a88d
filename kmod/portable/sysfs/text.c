// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "portable/sysfs/text.h"

bool gl_text_take(struct gl_text *text, const char *literal)
{
	size_t len = strlen(literal);

	if ((size_t)(text->end - text->pos) < len || memcmp(text->pos, literal, len) != 0)
		return false;
	text->pos += len;
	return true;
}

static unsigned int digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	if (c >= 'a' && c <= 'f')
		return c - 'a' + 10;
	return U32_MAX;
}

bool gl_text_number(struct gl_text *text, unsigned int base, u64 *ret_value)
{
	const char *start = text->pos;
	u64 value = 0;

	for (; text->pos < text->end && digit_value(*text->pos) < base; text->pos++)
		if (__builtin_mul_overflow(value, (u64)base, &value) ||
		    __builtin_add_overflow(value, (u64)digit_value(*text->pos), &value))
			return false;
	*ret_value = value;
	return text->pos > start;
}

bool gl_text_hex_byte(struct gl_text *text, u8 *ret_value)
{
	const char *start = text->pos;
	u64 value;

	if (!gl_text_number(text, 16, &value) || text->pos != start + 2)
		return false;
	*ret_value = value;
	return true;
}
