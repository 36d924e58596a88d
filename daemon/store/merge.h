/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Joins a store that could not be read at the start with what has happened since. */
#pragma once

#include "store/unsaved.h"

/*
 * Merges @stored into @node, which then needs judging; @stored may only be released afterwards.
 * Renumbers the events and adjusts the totals in @unsaved, and appends the events not yet signalled
 * to @unsignalled. Invalidates all pointers to the node's devices, links and paths.
 */
void store_merge(struct node *node, struct node *stored, struct unsaved *unsaved,
		 struct vec *unsignalled);

/* Internal to store_merge(). @live has what @node had before it took the stored records. */

void merge_events(struct node *node, const struct node *live, struct vec *events,
		  struct vec *unsignalled);
