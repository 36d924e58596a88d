// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Renumbers the events raised before the store was read, to follow the store's last event. */
#include "model/identity.h"
#include "model/problems.h"
#include "store/merge.h"

/* An event's old number, and its new number and incident. */
struct renumbered {
	u64 old, sequence, incident;
};

static struct renumbered find_renumbered(const struct vec *map, u64 old)
{
	for (unsigned int i = old ? map->count : 0; i--;)
		if (((const struct renumbered *)map->items[i])->old == old)
			return *(const struct renumbered *)map->items[i];
	return (struct renumbered){};
}

static void add_renumbered(struct vec *map, u64 old, u64 sequence, u64 incident)
{
	struct renumbered *entry = new0(struct renumbered);

	*entry = (struct renumbered){ old, sequence, incident };
	vec_append(map, entry);
}

static void remove_problem(struct node *node, u64 sequence)
{
	struct event *problem;

	vec_for_each(problem, &node->problems) {
		if (problem->sequence == sequence) {
			vec_remove(&node->problems, problem);
			event_unref(problem);
			return;
		}
	}
}

/* Returns NULL if @old only repeats a problem that is already open in the store. */
static struct event *renumber(struct node *node, struct vec *map, const struct event *old)
{
	const struct event *known = problem_find(node, old->kind, old->subject);
	struct renumbered closed = find_renumbered(map, old->closes);
	u64 incident = old->incident, sequence;
	const struct detail *detail;
	struct event *event;

	if (known) {
		add_renumbered(map, old->sequence, known->sequence, known->incident);
		return NULL;
	}

	sequence = ++node->record.last_sequence;
	if (closed.sequence)
		incident = closed.incident;
	else if (incident)
		incident = find_renumbered(map, incident).incident ?: sequence;
	add_renumbered(map, old->sequence, sequence, incident);

	event = event_new(old->kind, old->subject, old->message);
	vec_for_each(detail, &old->details) {
		struct detail copy = *detail;

		if (gl_streq(copy.key, "closes"))
			copy.number = closed.sequence;
		else if (gl_streq(copy.key, "incident"))
			copy.number = incident;
		/* Drop a reference to an event that was not kept. */
		if (copy.number || !detail->number)
			event_add_details(event, DETAILS(copy));
	}
	event->sequence = sequence;
	event->usec = old->usec;
	remove_problem(node, closed.sequence);
	if (event_is_fault(event))
		vec_append(&node->problems, event_ref(event));
	return event;
}

static bool is_accepted(const struct node *node, const char *subject)
{
	const struct device *device = node_find_device(node, subject), *peer;
	const struct link *link = node_find_link(node, subject), *far;
	const struct path *path = node_find_path(node, subject);

	if (device || path)
		return device ? device->record.accepted : path->record.accepted;
	if (!link)
		return !subject[0] && node->record.accepted;
	peer = node_find_device(node, link->record.peer_device);
	far = peer ? device_find_link(peer, link->record.peer_link) : NULL;
	return link->record.accepted || (far && far->record.accepted);
}

struct merged_range {
	const struct node *node;
	u64 after;
};

/* Only accepting closes these faults. The judge reopens any that the baseline does not cover. */
static bool may_have_been_accepted(const struct event *problem, const void *arg)
{
	const struct merged_range *range = arg;

	switch (problem->kind) {
	case FAULT_LINK_DOWN:
	case FAULT_LINK_DEGRADED:
	case FAULT_PATH_LOST:
	case FAULT_PATH_WEIGHT_INCREASED:
	case FAULT_DEVICE_ISOLATED:
		return problem->sequence > range->after &&
		       is_accepted(range->node, problem->subject);
	default:
		return false;
	}
}

/* A lost device that the live node no longer has was accepted as missing, so remove it. */
static void remove_accepted_losses(struct node *node, const struct node *live,
				   const struct vec *events)
{
	const struct event *event;

	vec_for_each(event, events) {
		struct device *device = node_find_device(node, event->subject);

		if (event->kind == FAULT_DEVICE_LOST && device &&
		    !node_find_device(live, event->subject))
			node_remove_device(node, device, "The device is no longer expected");
	}
}

static void take_new_events(struct node *node, struct vec *events, struct vec *unsignalled)
{
	events_copy(events, &node->new_events);
	events_copy(unsignalled, &node->new_events);
	events_release(&node->new_events);
}

void merge_events(struct node *node, const struct node *live, struct vec *events,
		  struct vec *unsignalled)
{
	const struct event *first = events->count ? events->items[0] : NULL;
	const struct merged_range range = { node, node->record.last_sequence };
	_cleanup_(events_release) struct vec old = {};
	_cleanup_(vec_free_items) struct vec map = {};
	struct event *event;
	struct announcement_entry *entry;

	/* Include the open problems whose events are no longer in the list. */
	vec_for_each(event, &live->problems)
		if (!first || event->sequence < first->sequence)
			vec_append(&old, event_ref(event));
	events_copy(&old, events);
	events_release(events);

	/* Events raised by recognise_machine() come first, as they would at a normal start. */
	take_new_events(node, events, unsignalled);
	vec_for_each(event, &old) {
		struct event *renumbered = renumber(node, &map, event);

		if (!renumbered)
			continue;
		vec_append(events, renumbered);
		if (event->sequence > live->record.signalled_sequence)
			vec_append(unsignalled, event_ref(renumbered));
	}
	vec_for_each(entry, &node->announcements.recent)
		entry->incident = find_renumbered(&map, entry->incident).incident;

	problems_close(node, may_have_been_accepted, &range, "The stored baseline accepts this");
	remove_accepted_losses(node, live, &old);
	take_new_events(node, events, unsignalled);
}
