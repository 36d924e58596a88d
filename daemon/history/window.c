// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A time is taken as the clock read then, like an event's. If the clock was set back it read so
 * twice, and the later counts. From there the window follows the frames' order, not their times.
 */
#include "base/clock.h"
#include "history/sql.h"
#include "history/window.h"

/* A frame ends with the judge's first round in a minute, which is at most this late. */
#define CUT_DELAY_USEC (1500 * USEC_PER_MSEC)

#define MAX_GAPS 500

#define EDGE_COLUMNS "id, first_id, from_usec, to_usec, follows, NULL"

/* The first or the last frame, without its data, of those that meet a condition on their id. */
static struct frame find_frame(struct database *database, const char *relation, u64 id)
{
	sqlite3_stmt *stmt = sql_select(database,
					"SELECT " EDGE_COLUMNS
					" FROM frames WHERE id %s %lld ORDER BY id %s LIMIT 1",
					relation, id, relation[0] == '<' ? "DESC" : "");
	struct frame frame = {};

	while (sql_next(database, stmt))
		frame = sql_frame(stmt);
	return frame;
}

/* Beyond the limit a gap is joined to the subject's last. That overstates, but hides nothing. */
static void add_gap_of(struct window *window, const char *subject, u64 from_usec, u64 to_usec,
		       const char *reason, const char *message)
{
	struct vec *gaps = &window->gaps;
	struct gap *gap;

	if (from_usec >= to_usec)
		return;
	for (unsigned int i = gaps->count < MAX_GAPS ? 0 : gaps->count; i--;) {
		gap = gaps->items[i];
		if (!gl_streq(gap->subject, subject))
			continue;
		gap->from_usec = min(gap->from_usec, from_usec);
		gap->to_usec = max(gap->to_usec, to_usec);
		gl_set_string(gap->message, ON_AND_OFF);
		return;
	}
	gap = new0(struct gap);
	*gap = (struct gap){ .from_usec = from_usec, .to_usec = to_usec, .reason = reason };
	gl_set_string(gap->subject, subject);
	gl_set_string(gap->message, message);
	vec_append(gaps, gap);
}

static void add_gap(struct window *window, u64 from_usec, u64 to_usec, const char *reason,
		    const char *message)
{
	add_gap_of(window, "", from_usec, to_usec, reason, message);
}

static void add_gap_before(struct window *window, u64 from_usec, u64 to_usec,
			   enum frame_follows follows)
{
	static const char *const words[][2] = {
		[FOLLOWS_FRAME] = { "not-saved", "the history could not be saved" },
		[FOLLOWS_STOP] = { "stopped", "gpulinkd was stopped" },
		[FOLLOWS_KILL] = { "killed", "gpulinkd had been killed" },
		[FOLLOWS_REBOOT] = { "rebooted", "the node was rebooted" },
		[FOLLOWS_PAUSE] = { "paused", "gpulinkd or the node was frozen" },
	};

	if (follows < ARRAY_SIZE(words))
		add_gap(window, from_usec, to_usec, words[follows][0], words[follows][1]);
}

/* The part of the window from @from_usec to @to_usec that lies between two frames. */
static void add_gap_between(struct database *database, struct window *window,
			    const struct frame *before, const struct frame *after, u64 from_usec,
			    u64 to_usec)
{
	if (!before->id)
		add_gap(window, from_usec, to_usec, "before-record",
			database->path && !database->has_file ?
				"the history cannot be read" :
				"gpulink has no record of that time");
	else if (!after->id)
		add_gap(window, max(from_usec, before->to_usec), to_usec, "stopped",
			"gpulinkd had not read the node's devices");
	else
		add_gap_before(window, max(from_usec, before->to_usec),
			       min(to_usec, after->from_usec), after->follows);
}

static struct stretch *add_stretch(struct window *window, u64 from_usec)
{
	struct stretch *stretch = new0(struct stretch);

	*stretch = (struct stretch){ from_usec, from_usec };
	vec_append(&window->stretches, stretch);
	return stretch;
}

static void walk_frames(struct database *database, struct window *window, u64 start_usec)
{
	struct frame first = find_frame(database, ">=", window->first_id), last = first;
	struct frame before = find_frame(database, "<", first.id), after;
	struct stretch *stretch = add_stretch(window, start_usec);
	sqlite3_stmt *stmt = sql_select(database,
					"SELECT " EDGE_COLUMNS
					" FROM frames WHERE id > %lld AND id <= %lld ORDER BY id",
					first.id, window->last_id);

	add_gap_between(database, window, &before, &first, start_usec, first.from_usec);
	while (sql_next(database, stmt)) {
		struct frame frame = sql_frame(stmt);

		if (frame.follows == FOLLOWS_CLOCK_STEP) {
			stretch->to_usec = max(stretch->from_usec, last.to_usec);
			stretch = add_stretch(window, frame.from_usec);
		}
		add_gap_before(window, last.to_usec, frame.from_usec, frame.follows);
		last = frame;
	}
	after = find_frame(database, ">", last.id);
	add_gap_between(database, window, &last, &after, last.to_usec, window->until_usec);
	stretch->to_usec = max(stretch->from_usec, window->until_usec);

	window->first_id = first.first_id;
	window->counted_since_usec = first.from_usec;
	window->counted_until_usec = last.to_usec;
}

static int find_job(struct database *database, const struct question *question,
		    struct window *window)
{
	sqlite3_stmt *stmt =
		sql_select(database,
			   "SELECT first_frame, last_frame, begun_usec, ended_usec, lagging"
			   " FROM all_jobs WHERE name = %Q",
			   question->job);
	u64 first_id = 0, last_id = 0;
	struct frame first, last;

	while (sql_next(database, stmt)) {
		first_id = sqlite3_column_int64(stmt, 0);
		last_id = sqlite3_column_int64(stmt, 1);
		window->since_usec = sqlite3_column_int64(stmt, 2);
		gl_set_string(window->lagging, sql_text(stmt, 4));
		gl_make_printable(window->lagging);
		window->until_usec =
			last_id ? (u64)sqlite3_column_int64(stmt, 3) : question->now_usec;
	}
	if (!first_id)
		return -ENOENT;

	window->running = !last_id;
	last_id = last_id ?: INT64_MAX;
	first = find_frame(database, ">=", first_id);
	last = find_frame(database, ">=", last_id);
	if (!last.id || last.first_id > last_id)
		last = find_frame(database, "<=", last_id);
	window->thinned = (first.id && first.first_id < first_id) || last.id > last_id;
	if (last.id >= first_id) {
		window->first_id = first.id;
		window->last_id = last.id;
	}
	return 0;
}

static u64 find_nearest(struct database *database, u64 since_usec, u64 until_usec, u64 last_id)
{
	if (since_usec % MINUTE_USEC == 0 && since_usec + CUT_DELAY_USEC < until_usec)
		since_usec += CUT_DELAY_USEC;
	return sql_number(database,
			  "SELECT id FROM frame_times WHERE to_usec > %lld AND +id <= %lld"
			  " ORDER BY max(from_usec, %lld), iif(from_usec <= %lld, -id, id) LIMIT 1",
			  since_usec, last_id, since_usec, since_usec);
}

/* If the clock was set back to just after @since_usec, what came before that is later still. */
static u64 find_start(struct database *database, u64 since_usec, u64 until_usec, u64 last_id)
{
	u64 id = find_nearest(database, since_usec, until_usec, last_id);

	while (id && !database->result) {
		struct frame frame = find_frame(database, ">=", id);

		if (frame.follows != FOLLOWS_CLOCK_STEP || frame.from_usec <= since_usec ||
		    find_frame(database, "<", id).to_usec <= frame.from_usec)
			break;
		id = find_nearest(database, since_usec, until_usec, id - 1);
	}
	return id;
}

/* A time that the clock has skipped is one by the clock's new setting. */
static u64 before_step(struct database *database, u64 usec, u64 next_id)
{
	struct frame next = find_frame(database, ">=", next_id);
	struct frame before = find_frame(database, "<", next_id);

	if (next.follows != FOLLOWS_CLOCK_STEP || !before.id || usec < before.to_usec ||
	    usec >= next.from_usec)
		return usec;
	return before.to_usec - min(before.to_usec, next.from_usec - usec);
}

static int find_time(struct database *database, const struct question *question,
		     struct window *window, u64 *ret_start_usec)
{
	bool to_now = !question->until_usec || question->until_usec >= question->now_usec;
	u64 until_usec = to_now ? question->now_usec : question->until_usec;
	u64 since_usec = question->since_usec ?: until_usec - min(until_usec, HOUR_USEC);
	u64 first_id, last_id, start_usec;

	last_id = to_now ? find_frame(database, "<=", INT64_MAX).id :
			   sql_number(database,
				      "SELECT id FROM frame_times WHERE from_usec < %lld"
				      " ORDER BY min(to_usec, %lld) DESC, id DESC LIMIT 1",
				      until_usec, until_usec);
	first_id = find_start(database, since_usec, until_usec, last_id);
	start_usec = first_id ? before_step(database, since_usec, first_id) : since_usec;
	if (start_usec != since_usec)
		first_id = find_start(database, start_usec, until_usec, first_id - 1) ?: first_id;
	if (since_usec > question->now_usec &&
	    (!first_id || find_frame(database, ">=", first_id).from_usec > since_usec))
		return -ERANGE;

	window->since_usec = since_usec;
	window->until_usec = until_usec;
	*ret_start_usec = start_usec;
	if (first_id && (to_now || find_frame(database, ">=", first_id).from_usec < until_usec)) {
		window->first_id = first_id;
		window->last_id = last_id;
	}
	return 0;
}

/* The whole window lies in one gap. */
static void walk_no_frames(struct database *database, struct window *window)
{
	u64 id = sql_number(database,
			    "SELECT id FROM frame_times WHERE to_usec <= %lld"
			    " ORDER BY to_usec DESC, id DESC LIMIT 1",
			    window->since_usec);
	struct frame before = find_frame(database, "<=", id), after = find_frame(database, ">", id);

	add_gap_between(database, window, &before, &after, window->since_usec, window->until_usec);
	add_stretch(window, window->since_usec)->to_usec =
		max(window->since_usec, window->until_usec);
}

/* The number of the first event after the note @id, or 0 if the events have begun anew since. */
static u64 sequence_at(struct database *database, const struct question *question, u64 id)
{
	return sql_number(
		database,
		"SELECT 1 + json_extract(details, '$.sequence') FROM all_notes WHERE id = %lld"
		" AND json_valid(details) AND json_extract(details, '$.store_id') = %Q",
		id, question->store_id);
}

static void find_era(struct database *database, const struct question *question,
		     struct window *window)
{
	const char *query =
		"SELECT %s(id) FROM all_notes WHERE kind = '" NOTE_SET_BACK "' AND +id %s %lld";
	u64 before = 0, after = 0;

	if (window->first_id) {
		before = sql_number(database, query, "max", "<", window->first_id);
		after = sql_number(database, query, "min", ">", window->last_id);
	}
	window->era =
		(struct era){ before, after ?: INT64_MAX, sequence_at(database, question, before),
			      sequence_at(database, question, after) ?: U64_MAX };
}

static void add_unseen(struct database *database, struct window *window)
{
	_cleanup_(notes_release) struct vec notes = {};
	const struct note *note;

	window_read_notes(database, window, "kind = '" NOTE_UNSEEN "'", &notes);
	vec_for_each(note, &notes) {
		const struct stretch *stretch =
			window->stretches
				.items[window_stretch_of(window, note->usec, note->until_usec)];

		add_gap_of(window, note->subject, max(note->usec, stretch->from_usec),
			   min(note->until_usec, stretch->to_usec), "unseen", note->message);
	}
}

int window_find(struct database *database, const struct question *question, struct window *window)
{
	const struct stretch *stretch;
	u64 start_usec = 0;
	int ret = question->job[0] ? find_job(database, question, window) :
				     find_time(database, question, window, &start_usec);

	if (ret < 0)
		return ret;
	if (window->first_id)
		walk_frames(database, window, question->job[0] ? window->since_usec : start_usec);
	else
		walk_no_frames(database, window);

	window->all.from_usec = U64_MAX;
	vec_for_each(stretch, &window->stretches) {
		window->all.from_usec = min(window->all.from_usec, stretch->from_usec);
		window->all.to_usec = max(window->all.to_usec, stretch->to_usec);
	}
	find_era(database, question, window);
	add_unseen(database, window);
	return 0;
}

void window_release(struct window *window)
{
	vec_free_items(&window->gaps);
	vec_free_items(&window->stretches);
}

int window_stretch_of(const struct window *window, u64 from_usec, u64 to_usec)
{
	for (int i = (int)window->stretches.count; i--;) {
		const struct stretch *stretch = window->stretches.items[i];

		if (to_usec >= stretch->from_usec && from_usec <= stretch->to_usec)
			return i;
	}
	return -1;
}

int window_stretch_of_event(const struct window *window, const struct event *event)
{
	if (event->sequence < window->era.first_sequence ||
	    event->sequence >= window->era.end_sequence)
		return -1;
	return window_stretch_of(window, event->usec, event->usec);
}

u64 window_elapsed_usec(const struct window *window, unsigned int index, u64 usec)
{
	u64 elapsed_usec = 0;

	for (unsigned int i = 0; i <= index && i < window->stretches.count; i++) {
		const struct stretch *stretch = window->stretches.items[i];
		u64 to_usec = i < index ? stretch->to_usec : min(usec, stretch->to_usec);

		elapsed_usec += to_usec - min(to_usec, stretch->from_usec);
	}
	return elapsed_usec;
}

void window_read_notes(struct database *database, const struct window *window,
		       const char *condition, struct vec *notes)
{
	sqlite3_stmt *stmt = sql_select(
		database,
		"SELECT " NOTE_COLUMNS " FROM all_notes"
		" WHERE until_usec >= %lld AND usec <= %lld AND +id BETWEEN %lld AND %lld"
		" AND +%s ORDER BY +id",
		window->all.from_usec, window->all.to_usec, window->era.first_id,
		window->era.end_id, condition);

	while (sql_next(database, stmt))
		if (window_stretch_of(window, sqlite3_column_int64(stmt, 1),
				      sqlite3_column_int64(stmt, 2)) >= 0)
			vec_append(notes, sql_note(stmt));
}
