/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Turns the totals of the node's parts into readings. Each part's recorded totals are saved with
 * each frame, so no growth is lost or counted twice, whenever the daemon is killed.
 */
#pragma once

#include "history/batch.h"
#include "model/node.h"

struct parts {
	struct vec list; /* in the node's order */
	bool rebooted;	 /* since the parts that have not been read yet were last read */
	bool unsaved;	 /* a counter has appeared, whose growth a kill would lose */
};

/* Takes the parts of the previous run from @loaded. */
void parts_load(struct parts *parts, const struct history_batch *loaded);
/* Records what the store has counted beyond the last frame, before any report has been taken. */
void parts_catch_up(struct parts *parts, const struct node *node, struct frame_writer *frame);
/* Call before the first parts_follow(). @unread_ns is the time since the previous run. */
void parts_resume(struct parts *parts, s64 unread_ns);
void parts_release(struct parts *parts);

/* Call after the judge. The parts are taken to have stayed as they were for @passed_ns. */
void parts_follow(struct parts *parts, const struct node *node, s64 passed_ns,
		  struct frame_writer *frame, u64 *next_id);
/* Nothing has been read for @passed_ns. Ends @frame without the growth since. */
void parts_pause(struct parts *parts, s64 passed_ns, struct frame_writer *frame);

/* Ends @frame. Call right after parts_follow(). With @peek, the frame goes on afterwards. */
void parts_read(struct parts *parts, struct frame_writer *frame, bool peek);
/* Adds the records that have changed since they were last collected, or @all. */
void parts_collect_records(struct parts *parts, bool all, struct history_batch *batch);
/* The parts that are being read will be read in @open_frame too, unless that is 0. */
void parts_collect_totals(struct parts *parts, u64 open_frame, struct history_batch *batch);
