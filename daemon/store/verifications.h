/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The records of verifications are large and seldom change, so a rewrite of the rest spares them.
 */
#pragma once

#include <sqlite3.h>

#include "model/node.h"

/* Appends a copy of each record's text, which the store's thread may use. */
void verifications_collect(const struct node *node, struct vec *texts);

/* These return an SQLite result code. */
int verifications_read(sqlite3 *db, struct node *node);
int verifications_write(sqlite3 *db, const struct vec *texts);
