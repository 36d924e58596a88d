// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/label.h"
#include "model/problems.h"

struct event *node_add_event(struct node *node, enum event_kind kind, const char *subject,
			     const char *message)
{
	struct event *event = event_new(kind, subject, message);

	if (event_is_fault(event))
		event_add_details(
			event, DETAILS(known_detail("location", subject_location(node, subject))));
	event->sequence = ++node->record.last_sequence;
	event->usec = node->time.wall_usec;
	node->first_timed = node->first_timed ?: event->sequence;
	vec_append(&node->new_events, event);
	return event;
}

void event_note(struct node *node, enum event_kind kind, const char *subject, const char *reason,
		const struct detail *details, const char *format, ...)
{
	char message[MESSAGE_SIZE];
	struct event *event;

	FORMAT_ARGUMENTS(message, format);
	event = node_add_event(node, kind, subject, message);
	event_add_details(event, details);
	event_add_details(event, DETAILS(text_detail("reason", reason)));
}

struct event *problem_find(const struct node *node, enum event_kind fault, const char *subject)
{
	struct event *problem;

	return vec_find(problem, &node->problems,
			problem->kind == fault && gl_streq(problem->subject, subject));
}

/* Once an incident is over, its announcements must not be the cause of a later problem. */
static void retire_announcements(struct node *node, const struct event *problem)
{
	const struct event *other;
	struct announcement_entry *entry;

	if (vec_find(other, &node->problems,
		     other != problem && other->incident == problem->incident &&
			     !event_needs_proof(other) &&
			     event_severity(other) >= event_severity(problem)))
		return;
	vec_for_each(entry, &node->announcements.recent)
		entry->retired |= entry->incident == problem->incident && !entry->pending;
}

void problem_close(struct node *node, enum event_kind fault, const char *subject,
		   const struct detail *details, const char *format, ...)
{
	struct event *problem = problem_find(node, fault, subject), *event;
	char message[MESSAGE_SIZE];

	if (!problem)
		return;
	FORMAT_ARGUMENTS(message, format);
	event = node_add_event(node, event_kinds[fault].recovery, subject, message);
	event_add_details(event, details);
	event_add_details(event, DETAILS(NUMBER_DETAIL("closes", problem->sequence),
					 NUMBER_DETAIL("incident", problem->incident)));
	if (problem->sequence < node->first_timed)
		event_add_details(event, DETAILS(FLAG_DETAIL("timed", false)));
	retire_announcements(node, problem);
	vec_remove(&node->problems, problem);
	event_unref(problem);
}

void problems_close(struct node *node,
		    bool (*matches)(const struct event *problem, const void *arg), const void *arg,
		    const char *message)
{
	for (unsigned int i = 0; i < node->problems.count;) {
		const struct event *problem = node->problems.items[i];

		if (event_is_fault(problem) && (!matches || matches(problem, arg)))
			problem_close(node, problem->kind, problem->subject,
				      CLOSED_BECAUSE("withdrawn"), "%s", message);
		else
			i++;
	}
}

bool problem_involves(const struct event *problem, const void *device_id)
{
	return subject_involves(problem->subject, device_id);
}

enum health problems_health(const struct node *node, const char *subject)
{
	enum health health = HEALTH_OK;
	const struct event *problem;

	vec_for_each(problem, &node->problems)
		if (gl_streq(problem->subject, subject))
			health = max(health, event_severity(problem));
	return health;
}
