/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include <stdlib.h>

#include <gpulink/base.h>

#define _cleanup_(function) __attribute__((cleanup(function)))

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}

/*
 * Aborts if @allocated is NULL. All allocations are small, so after a failure it is best to be
 * restarted from the store.
 */
void *must(void *allocated) __attribute__((returns_nonnull));

#define new0(type) ((type *)must(calloc(1, sizeof(type))))

__printf(1, 2) char *format_string(const char *format, ...);

/* Formats the variadic arguments of the calling function into a char array, truncating to fit. */
#define FORMAT_ARGUMENTS(array, format)                         \
	do {                                                    \
		va_list _args;                                  \
		va_start(_args, format);                        \
		vsnprintf(array, sizeof(array), format, _args); \
		va_end(_args);                                  \
	} while (0)

/* Removes an incomplete last character from truncated UTF-8, which D-Bus would reject. */
void drop_cut_character(char *text);

/* Whether D-Bus takes @text: UTF-8 without surrogates and noncharacters. */
bool is_bus_text(const char *text);

bool ends_with(const char *string, const char *suffix);

/* How many bytes of byte order marks @text begins with. Concatenated files may have several. */
size_t byte_order_marks(const char *text);

/* For sorting: -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* The smaller of two values, ignoring one that is 0 (unknown). */
static inline u64 lesser_known(u64 a, u64 b)
{
	return a && b ? min(a, b) : max(a, b);
}

static inline u64 add_saturating(u64 a, u64 b)
{
	return a + min(b, U64_MAX - a);
}

/* Allows a margin of 10%, because drivers differ by some 6% on the same link. */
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

/* The first item for which @condition holds, or NULL. */
#define vec_find(item, vec, condition)           \
	({                                       \
		typeof(item) _found = NULL;      \
                                                 \
		vec_for_each(item, vec) {        \
			if (condition) {         \
				_found = (item); \
				break;           \
			}                        \
		}                                \
		_found;                          \
	})

#define vec_count(item, vec, condition)          \
	({                                       \
		unsigned int _count = 0;         \
                                                 \
		vec_for_each(item, vec)          \
			_count += !!(condition); \
		_count;                          \
	})

void vec_insert(struct vec *vec, unsigned int index, void *item);
void vec_append(struct vec *vec, void *item);
void vec_remove(struct vec *vec, const void *item);
/* @compare is given pointers to two items. */
void vec_sort(struct vec *vec, int (*compare)(const void *a, const void *b));
void vec_release(struct vec *vec);
bool vec_strings_equal(const struct vec *a, const struct vec *b);
/* Frees the items with free(), and releases the list. */
void vec_free_items(struct vec *vec);

/* Finds @name beside the program, as in a build tree, or else in @installed relative to it. */
char *find_resource(const char *name, const char *installed);
