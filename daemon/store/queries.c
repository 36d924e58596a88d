// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Queries of events and history, answered from the database and from what is still unsaved. */
#include "store/private.h"

#define MAX_WAITING_QUERIES 64

struct query_job {
	struct job job;
	struct store *store;
	struct vec results;
	store_results_fn done;
	void *userdata;

	/* For events */
	u64 after;
	unsigned int max;
	/* For history */
	char board[GL_TEXT_SIZE], slot[GL_ID_SIZE], link[GL_NAME_SIZE];
};

static void run_events_query(struct job *job)
{
	struct query_job *query = container_of(job, struct query_job, job);

	if (query->store->file.db)
		db_read_events(query->store->file.db, query->after, query->max, &query->results);
}

/* Queries run one at a time, so that a write waits behind one at most. */
static void start_query(struct store *store)
{
	struct query_job *query = store->queries.count ? store->queries.items[0] : NULL;

	if (query)
		worker_submit(store->worker, &query->job);
}

static void answer(struct query_job *query, void (*release)(struct vec *results))
{
	struct store *store = query->store;

	vec_remove(&store->queries, query);
	query->done(&query->results, query->userdata);
	release(&query->results);
	free(query);
	start_query(store);
}

static void finish_events_query(struct job *job)
{
	struct query_job *query = container_of(job, struct query_job, job);
	struct vec *events = &query->results;
	struct event *event;

	vec_for_each(event, events)
		query->after = event->sequence;
	vec_for_each(event, &query->store->unsaved.events)
		if (event->sequence > query->after && events->count < query->max)
			vec_append(events, event_ref(event));
	answer(query, events_release);
}

static int submit_query(struct store *store, const struct query_job *template)
{
	struct query_job *query;

	if (store->queries.count == MAX_WAITING_QUERIES)
		return -EBUSY;

	query = new0(struct query_job);
	*query = *template;
	query->store = store;
	vec_append(&store->queries, query);
	if (store->queries.count == 1)
		start_query(store);
	return 0;
}

int store_list_events(struct store *store, u64 after, unsigned int max, store_results_fn done,
		      void *userdata)
{
	const struct query_job query = {
		.job = { .run = run_events_query, .done = finish_events_query },
		.after = after,
		.max = max && max < EVENTS_KEPT ? max : EVENTS_KEPT,
		.done = done,
		.userdata = userdata,
	};

	return submit_query(store, &query);
}

static void run_history_query(struct job *job)
{
	struct query_job *query = container_of(job, struct query_job, job);

	if (query->store->file.db)
		db_read_history(query->store->file.db, query->board, query->slot, query->link,
				&query->results);
}

static bool is_asked_for(const struct query_job *query, const struct history_record *record)
{
	return (gl_streq(record->board, query->board) || gl_streq(record->board, query->slot)) &&
	       (!query->link[0] || gl_streq(record->link, query->link));
}

static int compare_history(const struct history_record *a, const struct history_record *b)
{
	if (a->day != b->day)
		return a->day < b->day ? -1 : 1;
	return strcmp(a->link, b->link) ?: strcmp(a->name, b->name);
}

static void put_in_order(struct vec *records, const struct history_record *record)
{
	unsigned int i = records->count;

	while (i && compare_history(records->items[i - 1], record) >= 0)
		i--;
	if (i == records->count || compare_history(records->items[i], record))
		vec_insert(records, i, new0(struct history_record));
	*(struct history_record *)records->items[i] = *record;
}

static void finish_history_query(struct job *job)
{
	struct query_job *query = container_of(job, struct query_job, job);
	const struct row *row;

	vec_for_each(row, &query->store->unsaved.history) {
		const struct history_record *record = (const void *)row->record;

		if (is_asked_for(query, record))
			put_in_order(&query->results, record);
	}
	answer(query, vec_free_items);
}

int store_list_history(struct store *store, const struct device *device, const char *link,
		       store_results_fn done, void *userdata)
{
	struct query_job query = {
		.job = { .run = run_history_query, .done = finish_history_query },
		.done = done,
		.userdata = userdata,
	};

	gl_set_string(query.board, history_key(device, link));
	gl_set_string(query.slot, device->record.id);
	gl_set_string(query.link, link);
	return submit_query(store, &query);
}
