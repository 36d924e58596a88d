// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/names.h>

#include "history/sql.h"
#include "store/columns.h"

#define PROVIDED(i)                                                                          \
	{                                                                                    \
		"provided" #i, false, offsetof(struct part_record, provided[i]), sizeof(u64) \
	}

_Static_assert(GL_COUNTER_WORDS == 2, "a set of counters needs another column");

static const struct column part_columns[] = {
	NUMBER(part, id),
	TEXT(part, device),
	TEXT(part, link),
	TEXT(part, board),
	TEXT(part, name),
	TEXT(part, peer_device),
	TEXT(part, peer_link),
	TEXT(part, link_layer),
	NUMBER(part, kind),
	NUMBER(part, vendor),
	NUMBER(part, product),
	NUMBER(part, type),
	NUMBER(part, peer_kind),
	NUMBER(part, expected),
	NUMBER(part, beside_gpu),
	NUMBER(part, baseline_width),
	NUMBER(part, bandwidth),
	PROVIDED(0),
	PROVIDED(1),
	{},
};

static void note_result(struct database *database, int result)
{
	database->result = database->result ?: result;
}

static sqlite3_stmt *prepare(struct database *database, const char *format, va_list args)
{
	char *sql = must(sqlite3_vmprintf(format, args));
	sqlite3_stmt *stmt = NULL;

	if (!database->result)
		database->result = sqlite3_prepare_v2(database->db, sql, -1, &stmt, NULL);
	sqlite3_free(sql);
	return stmt;
}

void sql_run(struct database *database, const char *format, ...)
{
	va_list args;
	char *sql;

	va_start(args, format);
	sql = must(sqlite3_vmprintf(format, args));
	va_end(args);
	if (!database->result)
		database->result = sqlite3_exec(database->db, sql, NULL, NULL, NULL);
	sqlite3_free(sql);
}

sqlite3_stmt *sql_select(struct database *database, const char *format, ...)
{
	sqlite3_stmt *stmt;
	va_list args;

	va_start(args, format);
	stmt = prepare(database, format, args);
	va_end(args);
	return stmt;
}

u64 sql_number(struct database *database, const char *format, ...)
{
	sqlite3_stmt *stmt;
	va_list args;
	u64 number;

	va_start(args, format);
	stmt = prepare(database, format, args);
	va_end(args);
	if (!sql_next(database, stmt))
		return 0;
	number = sqlite3_column_int64(stmt, 0);
	note_result(database, sqlite3_finalize(stmt));
	return number;
}

bool sql_next(struct database *database, sqlite3_stmt *stmt)
{
	if (stmt && sqlite3_step(stmt) == SQLITE_ROW)
		return true;
	note_result(database, sqlite3_finalize(stmt));
	return false;
}

const char *sql_text(sqlite3_stmt *stmt, int column)
{
	return (const char *)sqlite3_column_text(stmt, column) ?: "";
}

void sql_begin(struct database *database)
{
	sql_run(database, "BEGIN");
}

void sql_end(struct database *database)
{
	sql_run(database, "COMMIT");
	if (database->result)
		sqlite3_exec(database->db, "ROLLBACK", NULL, NULL, NULL);
}

struct frame sql_frame(sqlite3_stmt *stmt)
{
	struct frame frame = { .id = sqlite3_column_int64(stmt, 0),
			       .first_id = sqlite3_column_int64(stmt, 1),
			       .from_usec = sqlite3_column_int64(stmt, 2),
			       .to_usec = sqlite3_column_int64(stmt, 3),
			       .follows = sqlite3_column_int(stmt, 4),
			       .data = (u8 *)sqlite3_column_blob(stmt, 5) };

	frame.size = sqlite3_column_bytes(stmt, 5);
	return frame;
}

void sql_put_frame(struct database *database, const char *table, const struct frame *frame)
{
	sqlite3_stmt *stmt = sql_select(
		database,
		"REPLACE INTO %s (" FRAME_COLUMNS ") VALUES (%lld, %lld, %lld, %lld, %d, ?)", table,
		frame->id, frame->first_id, frame->from_usec, frame->to_usec, frame->follows);

	if (stmt)
		sqlite3_bind_blob64(stmt, 1, frame->data, frame->size, SQLITE_STATIC);
	sql_next(database, stmt);
}

struct note *sql_note(sqlite3_stmt *stmt)
{
	struct note *note = new0(struct note);

	note->id = sqlite3_column_int64(stmt, 0);
	note->usec = sqlite3_column_int64(stmt, 1);
	note->until_usec = sqlite3_column_int64(stmt, 2);
	gl_set_string(note->kind, sql_text(stmt, 3));
	gl_set_string(note->subject, sql_text(stmt, 4));
	note->message = must(strdup(sql_text(stmt, 5)));
	note->details = must(strdup(sql_text(stmt, 6)));
	/* D-Bus would refuse the whole answer for one damaged byte. */
	gl_make_printable(note->kind);
	gl_make_printable(note->subject);
	gl_make_printable(note->message);
	gl_make_printable(note->details);
	return note;
}

void sql_put_note(struct database *database, const struct note *note)
{
	sql_run(database, "REPLACE INTO main.notes VALUES (%lld, %lld, %lld, %Q, %Q, %Q, %Q)",
		note->id, note->usec, note->until_usec, note->kind, note->subject, note->message,
		note->details);
}

void sql_put_parts(struct database *database, const struct vec *parts)
{
	const struct part_record *part;
	sqlite3_stmt *stmt = NULL;

	if (parts->count && !database->result)
		database->result =
			columns_prepare(database->db, "main.parts", part_columns, true, &stmt);
	vec_for_each(part, parts)
		if (!database->result)
			database->result = columns_write(stmt, part_columns, part);
	sqlite3_finalize(stmt);
}

void sql_get_parts(struct database *database, struct vec *parts)
{
	sqlite3_stmt *stmt = NULL;

	if (!database->result)
		database->result = columns_prepare(database->db, "all_parts ORDER BY id",
						   part_columns, false, &stmt);
	while (sql_next(database, stmt)) {
		struct part_record *part = new0(struct part_record);

		columns_read(stmt, part_columns, part);
		vec_append(parts, part);
	}
}
