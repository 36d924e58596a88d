/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Turns the totals of the node's parts into readings. Each part's recorded totals are saved with
 * each frame, so no growth is lost or counted twice, whenever the daemon is killed.
 */
#pragma once

#include "history/batch.h"
#include "model/node.h"

struct parts {
	struct vec list;    /* in the node's order */
	struct vec retired; /* have left the node during the open frame */
	bool unsaved;	    /* a counter has appeared, whose growth a kill would lose */
};

/* Takes the parts of the previous run from @loaded. */
void parts_load(struct parts *parts, const struct history_batch *loaded);
/* Records what the store has counted beyond the last frame, before any report has been taken. */
void parts_catch_up(struct parts *parts, const struct node *node, bool rebooted,
		    struct frame_writer *frame);
void parts_release(struct parts *parts);

/* Call after the judge. The parts are taken to have stayed as they were for @passed_ns. */
void parts_follow(struct parts *parts, const struct node *node, s64 passed_ns,
		  struct frame_writer *frame, u64 *next_id);
/* Nothing has been read for @passed_ns. Call between two frames. */
void parts_pause(struct parts *parts, s64 passed_ns);
/* Lets go of all but the first @kept parts. What they did in the open frame is still read. */
void parts_retire(struct parts *parts, unsigned int kept);

/* Ends @frame. With @peek, the frame goes on afterwards. */
void parts_read(struct parts *parts, struct frame_writer *frame, bool peek);
/* Adds the records that have changed since they were last collected, or @all. */
void parts_collect_records(struct parts *parts, bool all, struct history_batch *batch);
/* The parts that are being read will be read in @open_frame too, unless that is 0. */
void parts_collect_totals(struct parts *parts, u64 open_frame, struct history_batch *batch);
