/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kernel's types and helpers that portable code uses, supplied for user space too. */
#ifndef GPULINK_BASE_H
#define GPULINK_BASE_H

#ifdef __KERNEL__

#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/types.h>

#else

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;
typedef long long s64;

#define U16_MAX ((u16)~0U)
#define U32_MAX (~0U)
#define U64_MAX (~0ULL)

#define NSEC_PER_USEC 1000LL
#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC 1000000000LL

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define BIT(n) (1UL << (n))
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))
#define sizeof_field(type, member) sizeof(((type *)0)->member)
#define __printf(a, b) __attribute__((format(printf, a, b)))

#define min(a, b)                     \
	({                            \
		__auto_type _a = (a); \
		__auto_type _b = (b); \
		_a < _b ? _a : _b;    \
	})
#define max(a, b)                     \
	({                            \
		__auto_type _x = (a); \
		__auto_type _y = (b); \
		_x > _y ? _x : _y;    \
	})
#define swap(a, b)                    \
	do {                          \
		__auto_type _t = (a); \
		(a) = (b);            \
		(b) = _t;             \
	} while (0)

static inline u64 div64_u64(u64 dividend, u64 divisor)
{
	return dividend / divisor;
}

#endif /* __KERNEL__ */

/* Row 0 of a table stands for any value that this version does not know. */
#define GL_ROW(table, value) ((table)[(value) < ARRAY_SIZE(table) ? (value) : 0])

static inline bool gl_streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* Truncates, and pads with zeros so that structures can be compared as memory. */
static inline void gl_copy_string(char *to, size_t size, const char *from)
{
	size_t len = 0;

	for (; len < size - 1 && from[len]; len++)
		to[len] = from[len];
	memset(to + len, 0, size - len);
}

#define gl_set_string(array, from) gl_copy_string(array, sizeof(array), from)

#endif
