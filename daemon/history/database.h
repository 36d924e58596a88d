/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The history has a file of its own, so that its size, its queries and its damage never touch the
 * events. All is written to tables in memory first, and moved to the file when that is possible.
 * Queries read views of both.
 */
#pragma once

#include <sqlite3.h>

#include "history/batch.h"

/* With the write-ahead logs and gpulink.db, the state directory then stays under 128 MiB. */
#define HISTORY_FILE_LIMIT (100ULL << 20)

/* One thread at a time may use this. */
struct database {
	sqlite3 *db;
	char *directory, *path; /* NULL if the history is only kept in memory */
	u64 file_limit;
	bool has_file;
	bool failing;	/* which has been logged */
	bool lost;	/* the file was damaged, and the recorder has not been told yet */
	u64 thinned_on; /* the day of the last thinning */
	int result;	/* of the first statement that has failed since this was cleared */
};

/* Fills @loaded with what the previous run left. @directory may be NULL. */
void database_open(struct database *database, const char *directory, struct history_batch *loaded);
void database_close(struct database *database);

/* Returns -ENOENT if the batch ends a job that is not known. */
int database_write(struct database *database, const struct history_batch *batch);

/* Call after a query. Returns NULL, or why it has failed. */
const char *database_finish_query(struct database *database);
