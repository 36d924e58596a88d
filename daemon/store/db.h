/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What is read from the SQLite database, and written to it. */
#ifndef GPULINK_STORE_DB_H
#define GPULINK_STORE_DB_H

#include "store/tables.h"

/* Older events are deleted; open problems are kept apart from them. */
#define EVENTS_KEPT 10000
#define HISTORY_KEPT 40000

/* A result beside SQLite's own: the database is from a newer gpulink. */
#define DB_TOO_NEW (-1)

/*
 * For a program that keeps the database itself, with no lock and no second try. Loads it into
 * @node as store_file_open() does. NULL, and *@ret_durable is false, if it cannot be written.
 */
sqlite3 *db_open(const char *directory, struct node *node, bool *ret_durable);

/* What one transaction writes: copies, which the store's thread may use. */
struct db_batch {
	bool rewrite; /* the rows are all that there are */
	struct vec rows, events, problems;
};

/* Takes what has changed in @node, or @all of it. */
void db_batch_collect(struct db_batch *batch, struct node *node, const struct vec *events,
		      bool all);
void db_batch_release(struct db_batch *batch);

/* These return an SQLite result code. */
int db_create(sqlite3 *db, const char *store_id, bool baseline_lost);
/* Checks and migrates it first. After a failure @node may hold a part. */
int db_load(sqlite3 *db, struct node *node);
int db_write(sqlite3 *db, const struct db_batch *batch);
int db_write_signalled(sqlite3 *db, u64 sequence);
int db_read_history(sqlite3 *db, const char *board, const char *slot, const char *link,
		    struct vec *records);
int db_read_events(sqlite3 *db, u64 after, unsigned int max, struct vec *events);

#endif
