// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "history/schema.h"
#include "history/sql.h"
#include "history/thinning.h"

/* Its name begins like the store's, so that one pattern names all that gpulink keeps. */
#define FILE_NAME "gpulink.db.history"

/* The last of a disk is left to the events. */
#define RESERVED_BYTES (16ULL << 20)

/* Besides SQLite's own result codes */
#define RESULT_TOO_NEW (-1)

static bool disk_has_room(const struct database *database)
{
	struct statvfs disk;

	return statvfs(database->directory, &disk) < 0 ||
	       (u64)disk.f_bavail * disk.f_frsize >= RESERVED_BYTES;
}

static void detach(struct database *database)
{
	sqlite3_exec(database->db, "DETACH disk", NULL, NULL, NULL);
	database->has_file = false;
}

/* Empty tables, so that the views work. */
static void attach_nothing(struct database *database)
{
	int result = database->result;

	detach(database);
	database->result = SQLITE_OK;
	sql_run(database, "ATTACH ':memory:' AS disk; PRAGMA disk.page_size = 512");
	schema_create_tables(database, "disk");
	database->result = result;
}

static void attach_file(struct database *database)
{
	u64 version;

	if (access(database->path, F_OK) < 0 && !disk_has_room(database)) {
		database->result = SQLITE_FULL;
		return;
	}
	detach(database);
	sql_run(database, "ATTACH %Q AS disk", database->path);
	version = sql_number(database, "PRAGMA disk.user_version");
	if (version > HISTORY_VERSION)
		database->result = RESULT_TOO_NEW;
	/* A frame wastes a part of its last page. Still smaller pages would slow the queries. */
	sql_run(database,
		"PRAGMA disk.page_size = 2048; PRAGMA disk.journal_mode = WAL;"
		"PRAGMA disk.synchronous = NORMAL; PRAGMA disk.secure_delete = OFF;"
		"PRAGMA disk.cache_size = -256; PRAGMA disk.journal_size_limit = 2097152");
	if (!version) {
		sql_begin(database);
		schema_create_tables(database, "disk");
		sql_run(database, "PRAGMA disk.user_version = %d", HISTORY_VERSION);
		sql_end(database);
	}
	database->has_file = !database->result;
	if (database->result)
		attach_nothing(database);
}

/* SQLITE_ERROR means that a table or a column is missing. */
static bool means_damage(int result)
{
	return result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR;
}

/* Only the last damaged file is kept, since each may be large. */
static void move_aside(struct database *database)
{
	_cleanup_(freep) char *aside = format_string("%s.damaged", database->path);
	_cleanup_(freep) char *wal = format_string("%s-wal", database->path);

	attach_nothing(database);
	if (rename(database->path, aside) < 0)
		return;
	unlink(wal);
	log_error("%s is damaged (%s) and was kept as %s. The history by the minute starts anew.",
		  database->path, sqlite3_errstr(database->result), aside);
	database->lost = true;
	database->result = SQLITE_OK;
}

/* Clears the result, and logs a change between success and failure. */
static void follow_result(struct database *database)
{
	if (database->path && means_damage(database->result))
		move_aside(database);
	if (database->result && !database->failing)
		log_error("Cannot save the history in %s: %s. It waits in memory.", database->path,
			  database->result == RESULT_TOO_NEW ? "it is from a newer gpulink" :
							       sqlite3_errstr(database->result));
	else if (!database->result && database->failing)
		log_info("The history is being saved again.");
	database->failing = database->result;
	database->result = SQLITE_OK;
}

static void load(struct database *database, struct history_batch *loaded)
{
	struct position_record *position = &loaded->position;
	sqlite3_stmt *stmt;

	stmt = sql_select(database,
			  "SELECT store_id, boot_id, open_frame, usec, now_ns FROM disk.position"
			  " WHERE min(usec, now_ns) >= 0 AND max(usec, now_ns) < 1 << 62");
	while (sql_next(database, stmt)) {
		gl_set_string(position->store_id, sql_text(stmt, 0));
		gl_set_string(position->boot_id, sql_text(stmt, 1));
		position->open_frame = sqlite3_column_int64(stmt, 2);
		position->usec = sqlite3_column_int64(stmt, 3);
		position->now_ns = sqlite3_column_int64(stmt, 4);
	}
	stmt = sql_select(database, "SELECT " FRAME_COLUMNS " FROM disk.totals LIMIT 1");
	while (sql_next(database, stmt)) {
		struct frame totals = sql_frame(stmt);

		loaded->totals = frame_copy(&totals);
	}
	stmt = sql_select(database, "SELECT facts FROM disk.facts LIMIT 1");
	while (sql_next(database, stmt))
		loaded->facts = must(strdup(sql_text(stmt, 0)));
	stmt = sql_select(database,
			  "SELECT " NOTE_COLUMNS " FROM disk.notes WHERE until_usec = %lld",
			  UNTIL_FURTHER_NOTICE);
	while (sql_next(database, stmt))
		vec_append(&loaded->notes, sql_note(stmt));
	sql_get_parts(database, &loaded->parts);
	loaded->next_id = sql_number(database, "SELECT next_id FROM disk.ids");
	if (database->result)
		history_batch_release(loaded);
}

void database_open(struct database *database, const char *directory, struct history_batch *loaded)
{
	*database = (struct database){ .file_limit = HISTORY_FILE_LIMIT };
	sqlite3_open_v2(":memory:", &database->db,
			SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
	must(database->db);
	/* An exclusive lock needs no file of shared memory, which a full disk would refuse. */
	sql_run(database,
		"PRAGMA page_size = 1024; PRAGMA auto_vacuum = FULL; PRAGMA temp_store = MEMORY;"
		"PRAGMA locking_mode = EXCLUSIVE; PRAGMA wal_autocheckpoint = 512");
	schema_create_tables(database, "main");
	attach_nothing(database);
	schema_create_views(database);
	if (!directory)
		return;

	database->directory = must(strdup(directory));
	database->path = format_string("%s/" FILE_NAME, directory);
	attach_file(database);
	load(database, loaded);
	follow_result(database);
	database->lost = false;
	/* The kernel has the pages too, so none is kept between uses. */
	sqlite3_db_release_memory(database->db);
}

void database_close(struct database *database)
{
	sqlite3_close(database->db);
	free(database->directory);
	free(database->path);
}

static int put_mark(struct database *database, const struct job_mark *mark)
{
	if (!mark->ends) {
		sql_run(database, "REPLACE INTO main.jobs VALUES (%Q, %lld, 0, %lld, 0, %Q)",
			mark->name, mark->frame, mark->usec, mark->lagging);
		return 0;
	}
	sql_run(database,
		"REPLACE INTO main.jobs SELECT name, first_frame, %lld, begun_usec, %lld,"
		" max(lagging, %Q) FROM all_jobs WHERE name = %Q AND last_frame = 0",
		mark->frame, mark->usec, mark->lagging, mark->name);
	return sql_number(database, "SELECT 1 FROM all_jobs WHERE name = %Q", mark->name) ? 0 :
											    -ENOENT;
}

static void put_batch(struct database *database, const struct history_batch *batch)
{
	const struct position_record *position = &batch->position;
	const struct frame *frame;
	const struct note *note;

	sql_begin(database);
	if (batch->frames.count)
		sql_run(database, "DELETE FROM main.open_frame");
	vec_for_each(frame, &batch->frames)
		sql_put_frame(database, "main.minutes", frame);
	if (batch->open_frame)
		sql_put_frame(database, "main.open_frame", batch->open_frame);
	sql_put_parts(database, &batch->parts);
	vec_for_each(note, &batch->notes)
		sql_put_note(database, note);
	if (batch->totals) {
		sql_run(database, "REPLACE INTO main.position VALUES (1, %Q, %Q, %lld, %lld, %lld)",
			position->store_id, position->boot_id, position->open_frame, position->usec,
			position->now_ns);
		sql_put_frame(database, "main.totals", batch->totals);
	}
	if (batch->facts)
		sql_run(database, "REPLACE INTO main.facts VALUES (1, %Q)", batch->facts);
	sql_run(database, "REPLACE INTO main.ids VALUES (1, %lld)", batch->next_id);
	sql_end(database);
}

/* The recorder has not loaded this file, and so would never close the problems in it. */
static void attach_late(struct database *database)
{
	attach_file(database);
	sql_run(database,
		"UPDATE disk.notes SET until_usec = coalesce((SELECT usec FROM disk.position), usec)"
		" WHERE until_usec = %lld",
		UNTIL_FURTHER_NOTICE);
}

static void move_to_file(struct database *database)
{
	if (!database->has_file)
		attach_late(database);
	if (!database->result && !disk_has_room(database))
		database->result = SQLITE_FULL;

	sql_begin(database);
	for (const char *const *table = history_tables; *table; table++)
		sql_run(database, "REPLACE INTO disk.%s SELECT * FROM main.%s", *table, *table);
	thin_lists(database);
	sql_end(database);
	for (const char *const *table = history_tables; *table; table++)
		sql_run(database, "DELETE FROM main.%s", *table);
}

int database_write(struct database *database, const struct history_batch *batch)
{
	const struct frame *last =
		batch->frames.count ? batch->frames.items[batch->frames.count - 1] : NULL;
	int ret = 0;

	put_batch(database, batch);
	if (batch->mark.name[0])
		ret = put_mark(database, &batch->mark);
	/* Anyone may ask, and that must not cause writes. */
	if (batch->open_frame && !last && !batch->facts)
		return ret;

	if (database->path) {
		move_to_file(database);
		if (last)
			thin_file(database, last->from_usec / DAY_USEC);
		follow_result(database);
	}
	if (!database->path || database->failing)
		thin_memory(database);
	database->result = SQLITE_OK;
	sqlite3_db_release_memory(database->db);
	return ret;
}

const char *database_finish_query(struct database *database)
{
	int result = database->result;

	/* Anyone may ask, so a statement that SQLite rejects must not cost the history. */
	if (database->path && means_damage(result) && result != SQLITE_ERROR)
		move_aside(database);
	database->result = SQLITE_OK;
	sqlite3_db_release_memory(database->db);
	return result ? sqlite3_errstr(result) : NULL;
}
