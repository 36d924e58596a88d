/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Between store.c and store-queries.c */
#ifndef GPULINK_STORE_PRIVATE_H
#define GPULINK_STORE_PRIVATE_H

#include "store/file.h"
#include "store/unsaved.h"
#include "store/store.h"
#include "base/worker.h"

struct store {
	struct node *node;
	struct store_file file;
	struct worker *worker;
	sd_event_source *patience, *retry;
	const struct store_events *events;
	void *userdata;
	const char *runtime_directory;

	bool loaded;   /* the node has a stored StoreId, and all that goes with it */
	bool writable; /* the file is open */
	bool hopeless; /* it never will be */
	bool failing;  /* the file lacks some of the node, so the next write is of all of it */
	bool stuck;    /* the thread did not come back for the shutdown */
	bool busy, save_again, note_again;
	unsigned int checkpointed_devices;
	struct vec queries; /* the first is with the worker */

	u64 saved_sequence, announced_sequence, marked_sequence;
	/* A merge has renumbered events up to this one, some of which were signalled before it. */
	u64 merged_sequence;
	struct unsaved unsaved;
	struct vec unannounced;
};

#endif
