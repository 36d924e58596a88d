// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Ages are measured in time that was recorded, so that a wrong clock deletes nothing. */
#include "base/clock.h"
#include "history/sql.h"
#include "history/account.h"
#include "history/thinning.h"

/* Less a margin, since a day may end a second early. */
#define MINUTES_KEPT_USEC (14 * DAY_USEC - MINUTE_USEC)
#define DAYS_KEPT_USEC (500 * DAY_USEC)
#define MEMORY_LIMIT (1ULL << 20)

struct limits {
	const char *schema;
	unsigned int notes_per_kind, ended_jobs, running_jobs;
};

static const struct limits in_file = { "disk", NOTES_KEPT_PER_KIND, 10000, 1000 };
static const struct limits in_memory = { "main", 100, 500, 100 };

/* Frames that follow each other without a gap, within one period of the clock. */
struct run {
	struct frame frame;
	struct accounts accounts;
};

static bool continues(const struct run *run, const struct frame *frame, u64 period_usec)
{
	return frame->follows == FOLLOWS_FRAME && frame->from_usec == run->frame.to_usec &&
	       frame->from_usec / period_usec == run->frame.from_usec / period_usec;
}

static struct frame *finish_run(struct run *run)
{
	struct frame_writer writer = { .frame = run->frame };
	struct frame *frame;

	accounts_write(&run->accounts, &writer);
	frame = frame_copy(&writer.frame);
	free(writer.frame.data);
	accounts_release(&run->accounts);
	run->frame.id = 0;
	return frame;
}

/* Appends a frame for each run after the frame @after. The last run may go on, unless @all. */
static void sum_up(struct database *database, const char *table, u64 after, u64 period_usec,
		   bool all, struct vec *sums)
{
	sqlite3_stmt *stmt =
		sql_select(database, "SELECT " FRAME_COLUMNS " FROM %s WHERE id > %lld ORDER BY id",
			   table, after);
	struct run run = {};

	while (sql_next(database, stmt)) {
		struct frame frame = sql_frame(stmt);

		if (run.frame.id && !continues(&run, &frame, period_usec))
			vec_append(sums, finish_run(&run));
		if (!run.frame.id)
			run.frame = frame_of(frame.first_id, frame.from_usec, 0, frame.follows);
		run.frame.id = frame.id;
		run.frame.to_usec = frame.to_usec;
		accounts_add(&run.accounts, &frame, 0);
	}
	if (run.frame.id && all)
		vec_append(sums, finish_run(&run));
	accounts_release(&run.accounts);
}

/* A part is kept for as long as any day has a reading of it. */
static void note_parts(struct database *database, const struct frame *day)
{
	const struct reading *reading;
	struct frame_reader reader;

	frame_reader_init(&reader, day);
	while ((reading = frame_next(&reader)))
		sql_run(database, "UPDATE disk.parts SET last_day = %lld WHERE id = %lld", day->id,
			reading->part);
}

static void sum_up_days(struct database *database, bool all)
{
	_cleanup_(vec_release) struct vec days = {};
	struct frame *day;

	sum_up(database, "disk.minutes", sql_number(database, "SELECT max(id) FROM disk.days"),
	       DAY_USEC, all, &days);
	vec_for_each(day, &days) {
		sql_put_frame(database, "disk.days", day);
		note_parts(database, day);
		frame_free(day);
	}
}

static void drop_minutes(struct database *database, u64 last_day)
{
	sql_run(database,
		"DELETE FROM disk.minutes WHERE id <= %lld;"
		"UPDATE disk.days SET thinned = 1 WHERE thinned = 0 AND id <= %lld",
		last_day, last_day);
}

static void drop_days(struct database *database, u64 last_day)
{
	if (last_day)
		sql_run(database,
			"DELETE FROM disk.days WHERE id <= %lld;"
			"DELETE FROM disk.parts WHERE last_day <= %lld",
			last_day, last_day);
}

static u64 used_bytes(struct database *database, const char *schema)
{
	return (sql_number(database, "PRAGMA %s.page_count", schema) -
		sql_number(database, "PRAGMA %s.freelist_count", schema)) *
	       sql_number(database, "PRAGMA %s.page_size", schema);
}

static u64 oldest_day(struct database *database, bool thinned)
{
	return sql_number(database, "SELECT min(id) FROM disk.days WHERE thinned = %d", thinned);
}

/* The latest day that has at least @usec of other such days after it. */
static u64 day_older_than(struct database *database, bool thinned, u64 usec)
{
	return sql_number(database,
			  "SELECT max(id) FROM (SELECT id, total(to_usec - from_usec) OVER"
			  " (ORDER BY id DESC) - (to_usec - from_usec) AS since_usec"
			  " FROM disk.days WHERE thinned = %d) WHERE since_usec >= %lld",
			  thinned, usec);
}

static void thin_by_age(struct database *database)
{
	sum_up_days(database, false);
	drop_minutes(database, day_older_than(database, false, MINUTES_KEPT_USEC));
	drop_days(database, day_older_than(database, true, DAYS_KEPT_USEC));
}

/* The thinned days may take a quarter of the file. Returns false if nothing more can go. */
static bool thin_by_size(struct database *database)
{
	u64 day = oldest_day(database, false);

	if (sql_number(database, "SELECT sum(length(data)) FROM disk.days WHERE thinned = 1") >
	    database->file_limit / 4) {
		drop_days(database, oldest_day(database, true));
		return true;
	}
	if (!day) {
		sum_up_days(database, true);
		day = oldest_day(database, false);
	}
	drop_minutes(database, day);
	return day;
}

void thin_file(struct database *database, u64 today)
{
	sql_begin(database);
	if (today != database->thinned_on)
		thin_by_age(database);
	while (used_bytes(database, "disk") > database->file_limit && thin_by_size(database))
		;
	sql_end(database);
	if (!database->result)
		database->thinned_on = today;
}

/* To forget these would be to claim that the devices were watched. */
static void join_unseen(struct database *database, const char *schema, u64 last)
{
	sql_run(database,
		"REPLACE INTO %s.notes SELECT max(id), min(usec), max(until_usec), kind, subject,"
		" '" ON_AND_OFF "', '{}' FROM %s.notes WHERE kind = '" NOTE_UNSEEN
		"' AND id <= %lld"
		" GROUP BY subject HAVING count(*) > 1",
		schema, schema, last);
	sql_run(database,
		"DELETE FROM %s.notes WHERE kind = '" NOTE_UNSEEN "' AND id <= %lld AND id NOT IN"
		" (SELECT max(id) FROM %s.notes WHERE kind = '" NOTE_UNSEEN "' AND id <= %lld"
		" GROUP BY subject)",
		schema, last, schema, last);
}

static void drop_notes(struct database *database, const struct limits *limits)
{
	sqlite3_stmt *stmt = sql_select(database, "SELECT DISTINCT kind FROM main.notes");
	_cleanup_(vec_free_items) struct vec kinds = {};
	const char *kind;

	while (sql_next(database, stmt))
		vec_append(&kinds, must(strdup(sql_text(stmt, 0))));
	vec_for_each(kind, &kinds) {
		u64 last = sql_number(
			database,
			"SELECT id FROM %s.notes WHERE kind = %Q ORDER BY id DESC LIMIT 1 OFFSET %u",
			limits->schema, kind, limits->notes_per_kind);

		if (last && gl_streq(kind, NOTE_UNSEEN))
			join_unseen(database, limits->schema, last);
		else if (last)
			sql_run(database,
				"DELETE FROM %s.notes WHERE kind = %Q AND until_usec != %lld AND id <= %lld",
				limits->schema, kind, UNTIL_FURTHER_NOTICE, last);
	}
}

static void drop_jobs(struct database *database, const char *schema, const char *which,
		      unsigned int kept)
{
	sql_run(database,
		"DELETE FROM %s.jobs WHERE name IN (SELECT name FROM %s.jobs WHERE last_frame %s"
		" ORDER BY last_frame DESC, first_frame DESC LIMIT -1 OFFSET %u)",
		schema, schema, which, kept);
}

static void drop_entries(struct database *database, const struct limits *limits)
{
	drop_notes(database, limits);
	if (!sql_number(database, "SELECT 1 FROM main.jobs"))
		return;
	drop_jobs(database, limits->schema, "> 0", limits->ended_jobs);
	drop_jobs(database, limits->schema, "= 0", limits->running_jobs);
}

void thin_lists(struct database *database)
{
	drop_entries(database, &in_file);
}

static void merge_in_memory(struct database *database, u64 period_usec)
{
	_cleanup_(vec_release) struct vec sums = {};
	struct frame *sum;

	sum_up(database, "main.minutes", 0, period_usec, false, &sums);
	vec_for_each(sum, &sums) {
		sql_run(database, "DELETE FROM main.minutes WHERE id BETWEEN %lld AND %lld",
			sum->first_id, sum->id);
		sql_put_frame(database, "main.minutes", sum);
		frame_free(sum);
	}
}

void thin_memory(struct database *database)
{
	if (used_bytes(database, "main") <= MEMORY_LIMIT)
		return;
	merge_in_memory(database, HOUR_USEC);
	if (used_bytes(database, "main") > MEMORY_LIMIT * 3 / 4)
		merge_in_memory(database, DAY_USEC);
	if (used_bytes(database, "main") > MEMORY_LIMIT * 3 / 4)
		drop_entries(database, &in_memory);
	sql_run(database,
		"DELETE FROM main.minutes WHERE id IN (SELECT id FROM (SELECT id, sum(length(data) + 64)"
		" OVER (ORDER BY id DESC) AS size FROM main.minutes) WHERE size > %lld)",
		MEMORY_LIMIT * 3 / 4);
}
