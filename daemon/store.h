/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Store, then signal. Events and the records that changed with them go to the
 * database in one transaction on a thread, and are announced when it is done,
 * so that a crash repeats and loses none. A slow or failing disk delays an
 * announcement only briefly; what it did not take is tried again later.
 */
#ifndef GPULINK_STORE_H
#define GPULINK_STORE_H

#include <systemd/sd-event.h>

#include "model.h"

struct store;

typedef void (*store_announce_fn)(const struct event *event, void *userdata);
typedef void (*store_results_fn)(const struct vec *results, void *userdata);

/* Loads @node from @directory, which may be NULL. Fails if another daemon uses it. */
int store_new(sd_event *loop, const char *directory, struct node *node, store_announce_fn announce,
	      void *userdata, struct store **ret_store);

/* Saves once more, waiting a few seconds at most. */
void store_free(struct store *store);

/* Takes the node's new events, and saves them with all that has changed. */
void store_save(struct store *store);

/* Calls @done later, with at most @max events. Returns -EBUSY if too many callers wait. */
int store_list_events(struct store *store, u64 after, unsigned int max, store_results_fn done,
		      void *userdata);

/* Likewise, with the struct history_record of one @link, or with "" of the whole device. */
int store_list_history(struct store *store, const struct device *device, const char *link,
		       store_results_fn done, void *userdata);

u64 store_first_sequence(const struct store *store);

/* "ok", "failing", or "volatile" if nothing reaches a disk. */
const char *store_state_name(const struct store *store);

#endif
