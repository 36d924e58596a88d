// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "history/schema.h"
#include "history/sql.h"

#define FRAME_FIELDS \
	"id INTEGER PRIMARY KEY, first_id INTEGER, from_usec INTEGER, to_usec INTEGER, follows INTEGER"

const char *const history_tables[] = { "minutes", "parts", "notes", "jobs", "position",
				       "totals",  "facts", "ids",   NULL };

void schema_create_tables(struct database *database, const char *schema)
{
	static const char *const statements[] = {
		"CREATE TABLE %s.minutes (" FRAME_FIELDS ", data BLOB)",
		"CREATE INDEX %s.minutes_by_time ON minutes (to_usec, from_usec)",
		/* Once a day is thinned, its minutes are gone and it stands in for them. */
		"CREATE TABLE %s.days (" FRAME_FIELDS ", thinned INTEGER DEFAULT 0, data BLOB)",
		"CREATE INDEX %s.days_by_time ON days (thinned, to_usec, from_usec)",
		"CREATE TABLE %s.parts (id INTEGER PRIMARY KEY, device TEXT, link TEXT, board TEXT,"
		" name TEXT, peer_device TEXT, peer_link TEXT, link_layer TEXT, kind INTEGER,"
		" vendor INTEGER, product INTEGER, type INTEGER, peer_kind INTEGER,"
		" expected INTEGER, beside_gpu INTEGER, baseline_width INTEGER, bandwidth INTEGER,"
		" provided0 INTEGER, provided1 INTEGER, last_day INTEGER)",
		"CREATE TABLE %s.notes (id INTEGER PRIMARY KEY, usec INTEGER, until_usec INTEGER,"
		" kind TEXT, subject TEXT, message TEXT, details TEXT)",
		"CREATE INDEX %s.notes_by_time ON notes (until_usec, usec)",
		"CREATE INDEX %s.notes_by_kind ON notes (kind)",
		/* A job that runs has 0 as its last frame. */
		"CREATE TABLE %s.jobs (name TEXT PRIMARY KEY, first_frame INTEGER,"
		" last_frame INTEGER, begun_usec INTEGER, ended_usec INTEGER, lagging TEXT)"
		" WITHOUT ROWID",
		"CREATE INDEX %s.jobs_by_age ON jobs (last_frame, first_frame)",

		/* These have one row each. */
		"CREATE TABLE %s.position (one INTEGER PRIMARY KEY, store_id TEXT, boot_id TEXT,"
		" open_frame INTEGER, usec INTEGER, now_ns INTEGER)",
		"CREATE TABLE %s.totals (" FRAME_FIELDS ", data BLOB)",
		"CREATE TABLE %s.facts (one INTEGER PRIMARY KEY, facts TEXT)",
		"CREATE TABLE %s.ids (one INTEGER PRIMARY KEY, next_id INTEGER)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(statements); i++)
		sql_run(database, statements[i], schema);
}

static void create_frames_view(struct database *database, const char *name, const char *columns)
{
	sql_run(database,
		"CREATE TEMP VIEW %s AS SELECT %s FROM disk.days WHERE thinned = 1"
		" UNION ALL SELECT %s FROM disk.minutes UNION ALL SELECT %s FROM main.minutes"
		" UNION ALL SELECT %s FROM main.open_frame",
		name, columns, columns, columns, columns);
}

/* A row in memory replaces the one in the file. */
static void create_view(struct database *database, const char *table, const char *key)
{
	sql_run(database,
		"CREATE TEMP VIEW all_%s AS SELECT * FROM disk.%s"
		" WHERE %s NOT IN (SELECT %s FROM main.%s) UNION ALL SELECT * FROM main.%s",
		table, table, key, key, table, table);
}

void schema_create_views(struct database *database)
{
	sql_run(database, "CREATE TABLE main.open_frame (" FRAME_FIELDS ", data BLOB)");
	create_frames_view(database, "frames", FRAME_COLUMNS);
	/* Answered from the indexes alone. */
	create_frames_view(database, "frame_times", "id, from_usec, to_usec");
	create_view(database, "parts", "id");
	create_view(database, "notes", "id");
	create_view(database, "jobs", "name");
}
