/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Shared by store.c and queries.c */
#pragma once

#include "base/worker.h"
#include "store/file.h"
#include "store/store.h"
#include "store/unsaved.h"

struct store {
	struct node *node;
	struct store_file file;
	struct worker *worker;
	sd_event_source *emit_timer, *retry;
	const struct store_events *events;
	void *userdata;
	const char *runtime_directory;

	bool loaded;	  /* the node has been loaded from a store, and has its StoreId */
	bool writable;	  /* the file is open for writing */
	bool memory_only; /* no directory, or a database from a newer gpulink */
	bool failing;	  /* the file is out of date, so the next write is a full one */
	bool stuck;	  /* the thread did not finish in time at shutdown */
	bool busy, save_again, note_again;
	unsigned int checkpointed_devices;
	struct vec queries; /* only the first has been submitted to the worker */

	u64 saved_sequence, emitted_sequence, marked_sequence;
	/* The last event that a merge renumbered. Some of those had already been signalled. */
	u64 merged_sequence;
	struct unsaved unsaved;
	struct vec emit_queue;
};
