/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Statements on the history. After one has failed the others do nothing, so check only at the end.
 */
#pragma once

#include "history/database.h"

#define FRAME_COLUMNS "id, first_id, from_usec, to_usec, follows, data"
#define NOTE_COLUMNS "id, usec, until_usec, kind, subject, message, details"

/* The formats are those of sqlite3_mprintf(), where %q stands for text within quotes. */
void sql_run(struct database *database, const char *format, ...);
sqlite3_stmt *sql_select(struct database *database, const char *format, ...);
/* The first column of the first row, or 0. */
u64 sql_number(struct database *database, const char *format, ...);

/* Steps to the next row. After the last it finalizes the statement. */
bool sql_next(struct database *database, sqlite3_stmt *stmt);
const char *sql_text(sqlite3_stmt *stmt, int column);

void sql_begin(struct database *database);
/* Commits, or rolls back after a failure. */
void sql_end(struct database *database);

/* The frame of a row of FRAME_COLUMNS. Its data lasts until the next step. */
struct frame sql_frame(sqlite3_stmt *stmt);
void sql_put_frame(struct database *database, const char *table, const struct frame *frame);
/* The note of a row of NOTE_COLUMNS. The caller frees it. */
struct note *sql_note(sqlite3_stmt *stmt);
void sql_put_note(struct database *database, const struct note *note);
void sql_put_parts(struct database *database, const struct vec *parts);
/* Appends the struct part_record of each part, in the order of their ids. */
void sql_get_parts(struct database *database, struct vec *parts);
