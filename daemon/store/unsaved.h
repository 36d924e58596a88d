/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the database has not taken yet, and the node's records could not give again. */
#ifndef GPULINK_STORE_UNSAVED_H
#define GPULINK_STORE_UNSAVED_H

#include "store/db.h"

/* Each has the limit that it has in the database. */
struct unsaved {
	struct vec events;
	struct vec history; /* rows, oldest first */
};

/* Returns the oldest event, with the list's reference, if it is numbered up to @sequence. */
struct event *events_take_up_to(struct vec *events, u64 sequence);

void unsaved_add_events(struct unsaved *unsaved, const struct vec *events);

/* Fills @batch with what has changed in @node, or @all of it, and with all that is unsaved. */
void unsaved_collect(struct unsaved *unsaved, struct node *node, bool all, struct db_batch *batch);

/* Takes the history from @node when there is nothing to write it to. */
void unsaved_keep_history(struct unsaved *unsaved, struct node *node);

/* The last batch, whose events end at @sequence, has been written. */
void unsaved_forget(struct unsaved *unsaved, u64 sequence);

void unsaved_release(struct unsaved *unsaved);

#endif
