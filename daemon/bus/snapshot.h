/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The values of an object's properties as bytes, in order, to tell which have
 * changed. Every object has one taken after every judgement, so nothing is formatted.
 */
#ifndef GPULINK_BUS_SNAPSHOT_H
#define GPULINK_BUS_SNAPSHOT_H

#include "base/util.h"

/* Each value is its size, as a size_t, and then its bytes. */
struct snapshot {
	char *bytes;
	size_t len, room;
	size_t last; /* where the last value begins */
};

/* Adds a value, which may have no padding. */
void snapshot_add(struct snapshot *snapshot, const void *value, size_t size);
void snapshot_add_text(struct snapshot *snapshot, const char *text);
void snapshot_add_number(struct snapshot *snapshot, u64 number);

/* Makes the last value longer. */
void snapshot_extend(struct snapshot *snapshot, const void *more, size_t size);

/* Bit n is set if value n differs. @b has at least as many values as @a, which has at most 64. */
u64 snapshot_differences(const struct snapshot *a, const struct snapshot *b);

void snapshot_copy(struct snapshot *to, const struct snapshot *from);
void snapshot_release(struct snapshot *snapshot);

#endif
