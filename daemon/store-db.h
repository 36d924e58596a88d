/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The SQLite database. After db_open(), only the store's thread uses it. */
#ifndef GPULINK_STORE_DB_H
#define GPULINK_STORE_DB_H

#include "store-tables.h"

/* Older events are deleted; open problems are kept apart from them. */
#define EVENTS_KEPT 10000
#define HISTORY_KEPT 40000

/*
 * Opens the database in @directory and loads it into @node. A damaged one is
 * moved aside and begun anew. If it cannot be used, or @directory is NULL, the
 * result is a database in memory and *@ret_durable is false.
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
int db_write(sqlite3 *db, const struct db_batch *batch);
int db_read_history(sqlite3 *db, const char *board, const char *slot, const char *link,
		    struct vec *records);
int db_read_events(sqlite3 *db, u64 after, unsigned int max, struct vec *events);

#endif
