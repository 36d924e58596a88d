/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The SQLite database. After db_open(), only the store's thread uses it. */
#ifndef GPULINK_STORE_DB_H
#define GPULINK_STORE_DB_H

#include "store-tables.h"

/* Older events are deleted; open problems are kept apart from them. */
#define EVENTS_KEPT 10000

/*
 * Opens the database in @directory and loads it into @node. A damaged one is
 * moved aside and begun anew. If it cannot be used, or @directory is NULL, the
 * result is a database in memory and *@ret_durable is false.
 */
sqlite3 *db_open(const char *directory, struct node *node, bool *ret_durable);

/* These return an SQLite result code. A write is one transaction. */
int db_write(sqlite3 *db, const struct vec *rows, const struct vec *events,
	     const struct vec *problems);
int db_read_events(sqlite3 *db, u64 after, unsigned int max, struct vec *events);

#endif
