/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_UTIL_H
#define GPULINK_UTIL_H

#include <stdlib.h>

#include <gpulink/base.h>
#include <stdarg.h>
#include <stdio.h>

#define _cleanup_(function) __attribute__((cleanup(function)))

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

/*
 * For allocations. They are all small, so after a failure there is nothing
 * better to do than to exit and be restarted from the store.
 */
void *must(void *allocated) __attribute__((returns_nonnull));

#define new0(type) ((type *)must(calloc(1, sizeof(type))))

__printf(1, 2) char *format_string(const char *format, ...);

/* In a function like printf(): formats its own arguments into a char array, cutting them to fit. */
#define FORMAT_ARGUMENTS(array, format)                         \
	do {                                                    \
		va_list _args;                                  \
		va_start(_args, format);                        \
		vsnprintf(array, sizeof(array), format, _args); \
		va_end(_args);                                  \
	} while (0)

/* Of UTF-8 that was cut to fit a buffer, drops the part of a character that D-Bus would refuse. */
void drop_cut_character(char *text);

/* The lesser of two figures, where 0 means that one is not known. */
static inline u64 lesser_known(u64 a, u64 b)
{
	return a && b ? min(a, b) : max(a, b);
}

/* Whether a bandwidth is really below another. Drivers differ by some 6% on the same link. */
static inline bool bandwidth_is_below(u64 bandwidth, u64 expected)
{
	return bandwidth / 90 < expected / 100;
}

/* A list of pointers. */
struct vec {
	void **items;
	unsigned int count, room;
};

#define vec_for_each(item, vec)          \
	for (unsigned int _i_##item = 0; \
	     _i_##item < (vec)->count && ((item) = (vec)->items[_i_##item], true); _i_##item++)

void vec_insert(struct vec *vec, unsigned int index, void *item);
void vec_append(struct vec *vec, void *item);
void vec_remove(struct vec *vec, const void *item);
void vec_release(struct vec *vec);
/* Frees the items with free(), and releases the list. */
void vec_free_items(struct vec *vec);

/* A path beside the program in a build tree, if that exists, or else @installed relative to it. */
char *find_resource(const char *name, const char *installed);

#endif
