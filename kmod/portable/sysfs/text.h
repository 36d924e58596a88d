/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Parsing text piece by piece. Each function moves on past what it has taken. */
#ifndef GPULINK_TEXT_H
#define GPULINK_TEXT_H

#include <gpulink/base.h>

/* The unread rest of some text. */
struct gl_text {
	const char *pos;
	const char *end;
};

bool gl_text_take(struct gl_text *text, const char *literal);
bool gl_text_number(struct gl_text *text, unsigned int base, u64 *ret_value);
bool gl_text_hex_byte(struct gl_text *text, u8 *ret_value);

#endif
