/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include "history/database.h"

/* In the file's PRAGMA user_version: the format of the store that it belongs to. */
#define HISTORY_VERSION 3

/* The tables that both "main", which is in memory, and "disk" have. NULL-terminated. */
extern const char *const history_tables[];

void schema_create_tables(struct database *database, const char *schema);
void schema_create_views(struct database *database);
