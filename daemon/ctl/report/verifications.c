// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The records of verifications. A part's report has only what they say of that part. */
#include "ctl/report/report.h"
#include "ctl/sections/sections.h"

static bool names_board(json_object *record, json_object *stay)
{
	json_object *device = json_find(member(record, "devices"), "id", id_of(stay));
	const char *board = json_get_string(stay, "board");

	return has_value(device, "uuid", board) || has_value(device, "serial", board) ||
	       (!member(device, "uuid") && member(stay, "serial") &&
		has_value(device, "serial", json_get_string(stay, "serial")));
}

/*
 * The time at which to ask the scope, or 0 if the subject's board took no part. The record names
 * its boards, which is surer than the clock that it and the stays were timed by.
 */
static u64 time_in_scope(const struct scope *scope, json_object *record)
{
	u64 ended_usec = number_of(record, "ended_usec"), usec = 0;
	json_object *stay;

	if (!scope->stays.count)
		return ended_usec;
	vec_for_each(stay, &scope->stays)
		if (usec != ended_usec && names_board(record, stay))
			usec = min(max(ended_usec, number_of(stay, "from_usec")),
				   stay_end(stay) - 1);
	return usec;
}

/* A copy with the host concerns its GPU, and that GPU's PCIe links. */
static bool covers_copy(const struct scope *scope, json_object *copy, json_object *links, u64 usec)
{
	const char *from = json_get_string(copy, "from"), *to = json_get_string(copy, "to");
	const char *gpu = gl_streq(from, "host") ? to : from;
	json_object *link;

	if (!copy_has_host(copy))
		return scope_covers(scope, text("%s-%s", from, to), usec) ||
		       scope_covers(scope, text("%s-%s", to, from), usec);
	if (!scope->subject || is_device(scope->subject))
		return scope_covers(scope, text("%s/", gpu), usec);
	json_for_each(link, links)
		if (has_value(link, "type", "pcie") && id_within(id_of(link), gpu))
			return scope_covers(scope, gpu, usec);
	return false;
}

static void add_about(json_object *part, json_object *record, const char *key,
		      const struct scope *scope, u64 usec)
{
	json_object *array = json_add_array(part, key), *item;

	json_for_each(item, member(record, key)) {
		const char *subject = json_get_string(item, "subject");

		if (!subject[0] || scope_covers(scope, subject, usec) ||
		    json_find(member(part, "links"), "id", subject))
			json_append(array, json_object_get(item));
	}
}

/* The run's "why" and the load's "message" are left out, since they may be about another part. */
static json_object *cut_to_scope(const struct scope *scope, json_object *record, u64 usec)
{
	json_object *part = json_new(), *devices, *links, *pairs, *item;

	json_share_keys(part, record,
			KEYS("result", "hostname", "version", "kernel", "begun_usec", "ended_usec",
			     "whole_node"));
	json_share_keys(object_at(part, "load"), member(record, "load"),
			KEYS("command", "outcome", "runtimes"));
	devices = json_add_array(part, "devices");
	json_for_each(item, member(record, "devices"))
		if (scope_covers(scope, id_of(item), usec))
			json_append(devices, json_object_get(item));
	links = json_add_array(part, "links");
	json_for_each(item, member(record, "links"))
		if (scope_covers_link(scope, id_of(item), json_get_string(item, "peer"), usec))
			json_append(links, json_object_get(item));
	pairs = json_add_array(part, "pairs");
	json_for_each(item, member(record, "pairs"))
		if (covers_copy(scope, item, links, usec))
			json_append(pairs, json_object_get(item));
	add_about(part, record, "failed", scope, usec);
	add_about(part, record, "open_problems", scope, usec);
	return part;
}

bool report_add_verifications(json_object *report, const struct scope *scope, u64 since_usec)
{
	_cleanup_(json_putp) json_object *records = client_verifications();
	json_object *array = json_add_array(report, "verifications"), *record;

	json_for_each(record, records) {
		_cleanup_(json_putp) json_object *part = NULL;
		u64 usec = time_in_scope(scope, record);

		if (!usec || number_of(record, "ended_usec") < since_usec)
			continue;
		part = scope_is_node(scope) ? json_object_get(record) :
					      cut_to_scope(scope, record, usec);
		if (scope_is_node(scope) || length_of(member(part, "devices")))
			json_append(array, json_object_get(part));
	}
	return records;
}
