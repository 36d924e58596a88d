/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The history is a run of frames, each of a minute at most. A frame holds readings of parts. */
#pragma once

#include "model/event.h"

/*
 * A device, or a link of one, with one board in its slot. Another board makes another part.
 * Records are compared as memory, so the members leave no padding.
 */
struct part_record {
	u64 id;
	char device[GL_ID_SIZE], link[GL_NAME_SIZE]; /* @link is empty for the device itself */
	char board[GL_TEXT_SIZE];		     /* empty if it has no identity */
	char name[GL_ID_SIZE];			     /* the device's, such as GPU3 or mlx5_3 */
	char peer_device[GL_ID_SIZE], peer_link[GL_NAME_SIZE];
	char link_layer[GL_NAME_SIZE];
	u32 kind, vendor, product; /* of the device */
	u32 type, peer_kind;
	u32 expected;
	u32 beside_gpu; /* it shares a root port with a GPU */
	u32 baseline_width;
	u64 bandwidth;			/* of the baseline */
	u64 provided[GL_COUNTER_WORDS]; /* a bit for each counter that it has */
};

/* What a reading can hold besides the growth of counters. These values are stored. */
enum {
	KEY_UNSEEN_MS = 0, /* the time in its frame for which the part was not read */
	KEY_LATE_MS = 124, /* the time before, in which growth built up that was read only now */
	KEY_DOWN_MS = 125,
	KEY_DEGRADED_MS = 126, /* below its baseline's width or speed */
	KEY_BUSY_MS = 127,     /* of a GPU */
	KEYS
};
_Static_assert(GL_COUNTERS <= KEY_LATE_MS, "the keys need a new format");

struct reading {
	u64 part;
	/* The link was down or training, or the machine booting. Errors are normal then. */
	bool unsettled;
	/* If the growth has built up while the part was not read, the frame that last read it */
	u64 since_frame;
	u32 width, speed; /* the lowest; 0 if not known */
	u64 saturated[GL_COUNTER_WORDS];

	unsigned int count;
	u8 keys[KEYS];
	u64 values[KEYS]; /* in the order of @keys; none is 0 */
};

static inline void reading_add(struct reading *reading, unsigned int key, u64 value)
{
	if (!value)
		return;
	reading->keys[reading->count] = key;
	reading->values[reading->count++] = value;
}

static inline bool counter_set_has(const u64 set[GL_COUNTER_WORDS], unsigned int counter)
{
	return set[counter / 64] >> counter % 64 & 1;
}
