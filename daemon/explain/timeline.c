// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The events and the notes of a window, in one order. */
#include "explain/explain.h"
#include "model/event-json.h"

#define MAX_NOTES_PER_KIND 200

struct entry {
	int stretch;
	u64 usec;
	unsigned int index;
	json_object *object;
};

static json_object *describe_entry(u64 usec, const char *kind, const char *subject,
				   const char *severity, const char *message)
{
	json_object *object = json_new();

	json_add_number(object, "usec", usec);
	json_add_string(object, "kind", kind);
	json_add_string(object, "subject", subject);
	json_add_string(object, "severity", severity);
	json_add_string(object, "message", message);
	return object;
}

static void add_entry(struct vec *entries, int stretch, u64 usec, json_object *object)
{
	struct entry *entry = new0(struct entry);

	*entry = (struct entry){ stretch, usec, entries->count, flatten(object) };
	vec_append(entries, entry);
}

static int compare_entries(const void *first, const void *second)
{
	const struct entry *a = *(void *const *)first, *b = *(void *const *)second;

	if (a->stretch != b->stretch)
		return a->stretch - b->stretch;
	if (a->usec != b->usec)
		return a->usec < b->usec ? -1 : 1;
	return a->index < b->index ? -1 : 1;
}

static void add_events(struct vec *entries, const struct history_query *query)
{
	const struct event *event;

	vec_for_each(event, &query->events) {
		int stretch = window_stretch_of_event(&query->window, event);
		json_object *object;

		if (stretch < 0)
			continue;
		object = describe_entry(event->usec, event_kind_name(event), event->subject,
					severity_name(event->kind), event->message);
		json_add_number(object, "sequence", event->sequence);
		json_add(object, "details", event_details_to_json(event));
		add_entry(entries, stretch, event->usec, object);
	}
}

static unsigned int count_kind(json_object *counts, const char *kind)
{
	unsigned int count = json_object_get_int(json_object_object_get(counts, kind)) + 1;

	json_add_number(counts, kind, count);
	return count;
}

/* Returns how many were left out. A storm of one kind must not hide the others. */
static unsigned int add_notes(struct vec *entries, const struct window *window,
			      struct database *database)
{
	_cleanup_(json_putp) json_object *counts = json_new();
	_cleanup_(notes_release) struct vec notes = {};
	unsigned int omitted = 0;
	const struct note *note;

	window_read_notes(
		database, window,
		"kind NOT IN ('" NOTE_PROBLEM "', '" NOTE_UNSEEN "', '" NOTE_SET_BACK "')", &notes);
	vec_for_each(note, &notes) {
		json_object *object;

		if (count_kind(counts, note->kind) > MAX_NOTES_PER_KIND) {
			omitted++;
			continue;
		}
		object = describe_entry(note->usec, note->kind, note->subject, "info",
					note->message);
		json_add(object, "details", json_tokener_parse(note->details) ?: json_new());
		add_entry(entries, window_stretch_of(window, note->usec, note->until_usec),
			  note->usec, object);
	}
	return omitted;
}

void explain_timeline(json_object *object, const struct history_query *query,
		      struct database *database)
{
	json_object *array = json_add_array(object, "timeline");
	_cleanup_(vec_free_items) struct vec entries = {};
	unsigned int omitted = add_notes(&entries, &query->window, database);
	const struct entry *entry;

	add_events(&entries, query);
	vec_sort(&entries, compare_entries);
	vec_for_each(entry, &entries)
		json_append(array, entry->object);
	json_add_known_number(object, "timeline_omitted", omitted + query->events_omitted);
}
