// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#include <gpulink/report.h>

#include "base/log.h"
#include "base/util.h"

void *must(void *allocated)
{
	if (!allocated) {
		log_error("Out of memory.");
		abort();
	}
	return allocated;
}

char *format_string(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return must(text);
}

void vec_insert(struct vec *vec, unsigned int index, void *item)
{
	vec->items = must(gl_array_grow(vec->items, vec->count, &vec->room, sizeof(void *)));
	memmove(&vec->items[index + 1], &vec->items[index], (vec->count - index) * sizeof(void *));
	vec->items[index] = item;
	vec->count++;
}

void vec_append(struct vec *vec, void *item)
{
	vec_insert(vec, vec->count, item);
}

void vec_remove(struct vec *vec, const void *item)
{
	for (unsigned int i = 0; i < vec->count; i++) {
		if (vec->items[i] != item)
			continue;
		vec->count--;
		memmove(&vec->items[i], &vec->items[i + 1], (vec->count - i) * sizeof(void *));
		return;
	}
}

void vec_sort(struct vec *vec, int (*compare)(const void *a, const void *b))
{
	if (vec->count)
		qsort(vec->items, vec->count, sizeof(*vec->items), compare);
}

void vec_release(struct vec *vec)
{
	free(vec->items);
	*vec = (struct vec){};
}

void vec_free_items(struct vec *vec)
{
	void *item;

	vec_for_each(item, vec)
		free(item);
	vec_release(vec);
}

bool vec_strings_equal(const struct vec *a, const struct vec *b)
{
	for (unsigned int i = 0; i < a->count && i < b->count; i++)
		if (!gl_streq(a->items[i], b->items[i]))
			return false;
	return a->count == b->count;
}

char *find_resource(const char *name, const char *installed)
{
	char self[PATH_MAX] = {};
	const char *directory =
		readlink("/proc/self/exe", self, sizeof(self) - 1) > 0 ? dirname(self) : ".";
	char *path = format_string("%s/%s", directory, name);

	if (access(path, F_OK) == 0)
		return path;
	free(path);
	return format_string("%s/%s/%s", directory, installed, name);
}

void drop_cut_character(char *text)
{
	size_t end = strlen(text), start = end;

	while (start && (text[start - 1] & 0xc0) == 0x80)
		start--;
	/* The number of leading ones in a UTF-8 lead byte is the length of its character. */
	if (start && __builtin_clz(~((u32)(u8)text[start - 1] << 24)) > (int)(end - start + 1))
		text[start - 1] = '\0';
}

size_t byte_order_marks(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";
	size_t length = 0;

	while (!strncmp(text + length, mark, strlen(mark)))
		length += strlen(mark);
	return length;
}

bool ends_with(const char *string, const char *suffix)
{
	return strlen(string) >= strlen(suffix) &&
	       gl_streq(string + strlen(string) - strlen(suffix), suffix);
}

bool is_bus_text(const char *text)
{
	static const u32 least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const u8 *byte = (const u8 *)text;

	while (*byte) {
		u32 code = *byte++;
		int length = __builtin_clz(~(code << 24));

		if (!length)
			continue;
		if (length == 1 || length > 4)
			return false;
		code &= 0x7f >> length;
		for (int i = 1; i < length; i++, byte++) {
			if ((*byte & 0xc0) != 0x80)
				return false;
			code = code << 6 | (*byte & 0x3f);
		}
		if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ||
		    (code >= 0xfdd0 && code <= 0xfdef) || (code & 0xfffe) == 0xfffe)
			return false;
	}
	return true;
}
