/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Joins a store that could not be read at the start with what has happened since. */
#ifndef GPULINK_STORE_MERGE_H
#define GPULINK_STORE_MERGE_H

#include "store/unsaved.h"

/*
 * Afterwards @node goes on from @stored, which is only fit to be released, and needs judging.
 * @unsaved has the stored series' numbers and totals. Those of its events that have not been
 * signalled are appended to @unsignalled. Every pointer to an object becomes void.
 */
void store_merge(struct node *node, struct node *stored, struct unsaved *unsaved,
		 struct vec *unsignalled);

/* Between the store-merge*.c files. @live has what @node had before it took the stored records. */

void merge_events(struct node *node, const struct node *live, struct vec *events,
		  struct vec *unsignalled);

#endif
