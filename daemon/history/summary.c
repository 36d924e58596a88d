// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/link-types.h>
#include <gpulink/names.h>

#include "base/clock.h"
#include "history/sql.h"
#include "history/summary.h"

#define PAST_USEC (7 * DAY_USEC)

static sqlite3_stmt *select_frames(struct database *database, const char *table, u64 first_id,
				   u64 last_id, u64 since_usec)
{
	return sql_select(database,
			  "SELECT " FRAME_COLUMNS " FROM %s WHERE id BETWEEN %lld AND %lld"
			  " AND +to_usec >= %lld ORDER BY id",
			  table, first_id, last_id, since_usec);
}

static void add_past(struct database *database, sqlite3_stmt *stmt, struct accounts *accounts)
{
	while (sql_next(database, stmt)) {
		struct frame frame = sql_frame(stmt);

		accounts_add_past(accounts, &frame);
	}
}

/* Whole days, and then the minutes from there to the window. */
static void read_past(struct database *database, const struct window *window,
		      struct accounts *accounts)
{
	u64 last_id = window->first_id - 1;
	u64 since_usec = window->counted_since_usec - min(window->counted_since_usec, PAST_USEC);
	u64 last_day =
		sql_number(database, "SELECT max(id) FROM disk.days WHERE id <= %lld", last_id);
	u64 first_day = sql_number(
		database,
		"SELECT min(id) FROM disk.days INDEXED BY days_by_time WHERE to_usec >= %lld",
		since_usec);

	add_past(database,
		 select_frames(database, "disk.days", first_day ?: INT64_MAX, last_day, since_usec),
		 accounts);
	add_past(database, select_frames(database, "frames", last_day + 1, last_id, since_usec),
		 accounts);
}

static void read_records(struct database *database, struct accounts *accounts)
{
	_cleanup_(vec_free_items) struct vec records = {};
	struct account *account;
	unsigned int next = 0;

	sql_get_parts(database, &records);
	vec_for_each(account, &accounts->list) {
		struct part_sums *sums = &account->sums;
		const struct part_record *record = NULL;

		while (next < records.count &&
		       ((const struct part_record *)records.items[next])->id <= sums->record.id)
			record = records.items[next++];
		if (!record || record->id != sums->record.id)
			continue;
		sums->record = *record;
		snprintf(sums->subject, sizeof(sums->subject), "%s%s%s", record->device,
			 record->link[0] ? "/" : "", record->link);
	}
}

/* Like its counters, a link's history follows its board, but a PCIe link's stays with the slot. */
static const char *owner_of(const struct account *account)
{
	const struct part_record *record = &account->sums.record;

	return record->board[0] && !gl_link_traits(record->type)->uplink ? record->board :
									   record->device;
}

static int compare_owners(const struct account *a, const struct account *b)
{
	return strcmp(owner_of(a), owner_of(b)) ?: strcmp(a->sums.record.link, b->sums.record.link);
}

/* The latest part of each owner's link comes first. */
static int compare_accounts(const void *first, const void *second)
{
	const struct account *a = *(void *const *)first, *b = *(void *const *)second;

	return compare_owners(a, b) ?: a->sums.record.id > b->sums.record.id ? -1 : 1;
}

static int compare_subjects(const void *first, const void *second)
{
	const struct part_sums *a = *(void *const *)first, *b = *(void *const *)second;

	return gl_id_compare(a->subject, b->subject) ?: a->record.id < b->record.id ? -1 : 1;
}

static void add_sum(struct sum *to, const struct sum *from)
{
	to->seen_ms += from->seen_ms;
	for (unsigned int key = 0; key < KEYS; key++)
		to->values[key] = add_saturating(to->values[key], from->values[key]);
}

static void add_window(struct part_sums *to, const struct part_sums *from)
{
	add_sum(&to->window, &from->window);
	for (unsigned int counter = 0; counter < GL_COUNTERS; counter++)
		to->unsettled[counter] =
			add_saturating(to->unsettled[counter], from->unsettled[counter]);
	to->width = lesser_known(to->width, from->width);
	to->speed = lesser_known(to->speed, from->speed);
	for (unsigned int i = 0; i < GL_COUNTER_WORDS; i++)
		to->saturated[i] |= from->saturated[i];
}

/* @group has the parts of one owner's link. They share their past. */
static void merge_group(struct account **group, unsigned int count, struct vec *parts)
{
	u64 past_saturated[GL_COUNTER_WORDS] = {};
	struct sum past = {};

	for (unsigned int i = 0; i < count; i++) {
		add_sum(&past, &group[i]->sums.past);
		for (unsigned int word = 0; word < GL_COUNTER_WORDS; word++)
			past_saturated[word] |= group[i]->sums.past_saturated[word];
	}
	for (unsigned int i = 0; i < count; i++) {
		struct account *account = group[i];

		if (!account->in_window || !account->sums.subject[0])
			continue;
		for (unsigned int j = 0; j <= i && !account->heir; j++)
			if (group[j]->in_window &&
			    gl_streq(group[j]->sums.subject, account->sums.subject))
				account->heir = group[j];
		account->sums.past = past;
		memcpy(account->sums.past_saturated, past_saturated, sizeof(past_saturated));
		if (account->heir == account)
			vec_append(parts, &account->sums);
		else
			add_window(&account->heir->sums, &account->sums);
	}
}

static void merge_parts(struct summary *summary)
{
	_cleanup_(vec_release) struct vec sorted = {};
	struct account *account, **items;

	vec_for_each(account, &summary->accounts.list)
		vec_append(&sorted, account);
	vec_sort(&sorted, compare_accounts);
	items = (struct account **)sorted.items;
	for (unsigned int first = 0, end = 0; first < sorted.count; first = end) {
		while (end < sorted.count && !compare_owners(items[first], items[end]))
			end++;
		merge_group(items + first, end - first, &summary->parts);
	}
	vec_sort(&summary->parts, compare_subjects);
}

void summary_read(struct database *database, const struct window *window, struct summary *summary)
{
	sqlite3_stmt *stmt;

	if (!window->first_id)
		return;
	stmt = select_frames(database, "frames", window->first_id, window->last_id, 0);
	while (sql_next(database, stmt)) {
		struct frame frame = sql_frame(stmt);

		accounts_add(&summary->accounts, &frame, window->first_id);
	}
	read_past(database, window, &summary->accounts);
	read_records(database, &summary->accounts);
	merge_parts(summary);
}

/* Where a frame lies in the window, in steps. Its growth is spread evenly over that. */
struct position {
	double from, to;
};

static void plot(struct series *series, const struct reading *reading, u64 all_ms,
		 struct position at)
{
	unsigned int step = min((unsigned int)at.from, SERIES_STEPS - 1U);
	bool watched = true;
	double value = 0;

	for (unsigned int i = 0; i < reading->count; i++) {
		if (counter_set_has(series->keys, reading->keys[i]))
			value += (double)reading->values[i];
		if (reading->keys[i] == KEY_UNSEEN_MS && reading->values[i] >= all_ms)
			watched = false;
	}
	do {
		double overlap = min(at.to, step + 1.0) - max(at.from, (double)step);

		series->values[step] +=
			at.to > at.from ? value * overlap / (at.to - at.from) : value;
		series->watched[step] |= watched || value > 0;
	} while (++step < SERIES_STEPS && step < at.to);
}

void summary_read_series(struct database *database, const struct window *window,
			 struct summary *summary, const struct vec *list)
{
	double step_usec = (double)window_elapsed_usec(window, U32_MAX, 0) / SERIES_STEPS;
	const struct reading *reading;
	struct frame_reader reader;
	unsigned int stretch = 0;
	struct series *series;
	sqlite3_stmt *stmt;

	if (!list->count)
		return;
	vec_for_each(series, list)
		accounts_get(&summary->accounts, series->part->record.id)->series = series;

	step_usec = max(step_usec, 1.0);
	stmt = select_frames(database, "frames", window->first_id, window->last_id, 0);
	while (sql_next(database, stmt)) {
		struct frame frame = sql_frame(stmt);
		struct position at;

		stretch +=
			frame.follows == FOLLOWS_CLOCK_STEP && frame.first_id != window->first_id;
		at.from = (double)window_elapsed_usec(window, stretch, frame.from_usec) / step_usec;
		at.to = (double)window_elapsed_usec(window, stretch, frame.to_usec) / step_usec;
		frame_reader_init(&reader, &frame);
		while ((reading = frame_next(&reader))) {
			const struct account *heir =
				accounts_get(&summary->accounts, reading->part)->heir;

			if (heir && heir->series && reading_is_within(reading, window->first_id))
				plot(heir->series, reading, frame_ms(&frame), at);
		}
	}
}

void summary_release(struct summary *summary)
{
	vec_release(&summary->parts);
	accounts_release(&summary->accounts);
}
