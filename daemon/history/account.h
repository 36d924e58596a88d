/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Adds up frames, part by part. */
#pragma once

#include "history/frame.h"
#include "history/sums.h"

struct account {
	struct part_sums sums; /* its record has only the id, until that is filled in */
	bool in_window;
	struct account *heir;  /* has its sums: itself, or a later part of that subject and board */
	struct series *series; /* while that is being read */
};

struct accounts {
	struct vec list; /* by id */
	unsigned int next;
};

/* Finds or creates. */
struct account *accounts_get(struct accounts *accounts, u64 part);

/* Leaves out growth that may have built up before the frame @first_id. */
void accounts_add(struct accounts *accounts, const struct frame *frame, u64 first_id);
void accounts_add_past(struct accounts *accounts, const struct frame *frame);
/* Writes the readings of a frame that stands for all that were added. */
void accounts_write(const struct accounts *accounts, struct frame_writer *writer);
void accounts_release(struct accounts *accounts);

static inline bool reading_is_within(const struct reading *reading, u64 first_id)
{
	return !reading->since_frame || reading->since_frame >= first_id;
}
