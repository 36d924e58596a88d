// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "explain/explain.h"
#include "history/recorder.h"
#include "store/db.h"

#include "history.h"

static struct database database;
static struct recorder *recorder;
static struct node *node;

static int write_history(void)
{
	_cleanup_(history_batch_release) struct history_batch batch = {};

	return recorder_take(recorder, &batch) ? database_write(&database, &batch) : 0;
}

void warp_history_open(struct node *of, const struct node_record *stored, const char *directory)
{
	_cleanup_(history_batch_release) struct history_batch loaded = {};

	node = of;
	database_open(&database, directory, &loaded);
	/* The process may crash here, but the machine does not. */
	sqlite3_exec(database.db, "PRAGMA disk.synchronous = OFF", NULL, NULL, NULL);
	recorder = recorder_new(node, stored, &loaded);
}

void warp_history_follow(void)
{
	recorder_follow(recorder);
	write_history();
}

void warp_history_mark(const char *job, bool ends, s64 asked_ns, json_object *reply)
{
	recorder_mark(recorder, job, ends, asked_ns);
	json_add_known_number(reply, "errno", -write_history());
}

void warp_history_explain(const char *argument, sqlite3 *store, json_object *reply)
{
	_cleanup_(explanation_release) struct explanation explanation;
	struct history_query *query = &explanation.query;
	char *rest;

	explanation_init(&explanation, node);
	query->question.since_usec = strtoull(argument, &rest, 10);
	query->question.until_usec = strtoull(rest, &rest, 10);
	gl_set_string(query->question.job, rest + (*rest == ' '));
	question_set_present(&query->question, node);
	recorder_peek(recorder);
	write_history();

	query->error = window_find(&database, &query->question, &query->window);
	if (!query->error) {
		db_read_events(store, 0, EVENTS_KEPT, &query->events);
		query->answer(query, &database);
		json_add(reply, "explanation", json_tokener_parse(explanation.text));
	}
	json_add_known_number(reply, "errno", -query->error);
	json_add_known_string(reply, "failure", database_finish_query(&database) ?: "");
}

void warp_history_limit(u64 bytes)
{
	database.file_limit = bytes;
}

void warp_history_stop(void)
{
	recorder_stop(recorder);
	write_history();
	database_close(&database);
}
