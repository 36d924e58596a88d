// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/report/report.h"
#include "ctl/sections/sections.h"
#include "ctl/sections/unwatched.h"

static bool is_of_path(json_object *event)
{
	return strchr(json_get_string(event, "subject"), '-');
}

static bool belongs(const struct scope *scope, json_object *event, u64 usec, json_object *faults)
{
	json_object *root = member(faults, json_get_string(member(event, "details"), "incident"));

	/* The cable of two other GPUs may lengthen a path of this one. */
	if (root && is_of_path(event) && !is_of_path(root) &&
	    !has_value(event, "subject", scope->id) && !scope_covers_event(scope, root, usec))
		return false;
	return scope_covers_event(scope, event, usec);
}

/* It ends one board's time and begins another's, and each report names only its own. */
static json_object *replacement_of_ours(const struct scope *scope, json_object *event)
{
	json_object *details = member(event, "details"), *copy;
	bool left = scope_has_board(scope, json_get_string(details, "old_board"));
	const char *key = left ? "old_board" : "new_board";

	if (!scope_has_board(scope, json_get_string(details, key)))
		return NULL;
	copy = json_new();
	json_share_keys(copy, event, KEYS("kind", "subject", "severity", "sequence", "usec"));
	json_add_string(copy, "message",
			text(left ? "The board %s has been replaced at %s" :
				    "The board %s has replaced another at %s",
			     json_get_string(details, key), json_get_string(event, "subject")));
	json_share_keys(object_at(copy, "details"), details, KEYS("reason", key));
	return copy;
}

/* @faults has each fault so far under its number, and whether it is "ours". */
static json_object *take_event(const struct scope *scope, json_object *event, json_object *faults)
{
	json_object *fault = member(faults, json_get_string(member(event, "details"), "closes"));
	u64 usec = number_of(event, "usec");
	bool ours;

	if (scope_is_node(scope))
		return json_object_get(event);
	if (has_value(event, "kind", "device-replaced"))
		return replacement_of_ours(scope, event);
	/* A recovery may not name the far end, so it goes by its fault. */
	ours = fault ? flag_of(fault, "ours") && scope_covers_event(scope, fault, usec) :
		       belongs(scope, event, usec, faults);
	if (event_opens_problem(event)) {
		fault = object_at(faults, json_get_string(event, "sequence"));
		json_share_keys(fault, event, KEYS("kind", "subject", "details"));
		json_add_bool(fault, "ours", ours);
	}
	return ours ? json_object_get(event) : NULL;
}

static void add_events(json_object *report, const struct scope *scope, json_object *events,
		       u64 since_usec)
{
	_cleanup_(json_putp) json_object *incidents = json_new(), *faults = json_new();
	json_object *problems = json_add_array(report, "problems");
	json_object *array = json_add_array(report, "events"), *event;

	json_for_each(event, events) {
		_cleanup_(json_putp) json_object *taken = NULL;

		note_incident(incidents, event);
		taken = take_event(scope, event, faults);
		if (taken && number_of(taken, "usec") >= since_usec)
			json_append(array, json_object_get(taken));
	}
	/* An open problem is the present board's, even if it began before that was fitted. */
	json_for_each(event, scope->view->problems)
		if (belongs(scope, event, SCOPE_NOW, faults))
			json_append(problems, json_object_get(event));
}

static bool gap_belongs(const struct scope *scope, json_object *gap)
{
	const char *subject = json_get_string(gap, "subject");
	const struct claim *claim;

	return vec_find(claim, &scope->claims,
			number_of(gap, "from_usec") < claim->to_usec &&
				number_of(gap, "to_usec") > claim->from_usec &&
				(!subject[0] || !claim->id[0] || gl_streq(subject, claim->id)));
}

static void add_gaps(json_object *report, const struct scope *scope, u64 since_usec)
{
	_cleanup_(json_putp) json_object *gaps = load_gaps(since_usec, U64_MAX);
	json_object *gap;

	if (gaps)
		json_add_array(report, "unwatched");
	json_for_each(gap, gaps)
		if (gap_belongs(scope, gap))
			json_append(member(report, "unwatched"), json_object_get(gap));
}

/* The items that are about the node, or about a part of the scope. */
static void add_present(json_object *array, const struct scope *scope, json_object *items,
			const char *key)
{
	json_object *item;

	json_for_each(item, items)
		if (has_value(item, key, "") ||
		    scope_covers(scope, json_get_string(item, key), SCOPE_NOW))
			json_append(array, json_object_get(item));
}

static void add_server(json_object *report, json_object *server)
{
	json_object *dmi = object_at(server, "dmi");

	json_share(report, "server", dmi);
	if (has_value(server, "serials", "withheld"))
		report_lacks(report, "The server's serial numbers",
			     "only root may see them. Run the command again with sudo");
	else if (has_value(server, "serials", "unreadable"))
		report_lacks(
			report, "The server's serial numbers",
			"gpulinkd may not read them. Add the output of 'sudo grep . /sys/class/dmi/id/*_serial'");
	else if (!json_object_object_length(dmi))
		report_lacks(report, "The server's identity", "its firmware has no DMI tables");
}

/* A vendor asks for them, but they are only in the card's VPD, which the daemon may not read. */
static void note_nic_labels(json_object *report)
{
	json_object *device;

	json_for_each(device, member(report, "devices"))
		if (is_nic(device) && !is_removed(device))
			report_lacks(
				report,
				text("The serial and part numbers on the label of the NIC %s",
				     id_of(device)),
				text("add the output of 'sudo lspci -vv -s %s'", id_of(device)));
}

json_object *report_gather(const struct scope *scope, u64 since_usec)
{
	_cleanup_(json_putp) json_object *report = json_new(), *events = client_events(0);
	_cleanup_(json_putp) json_object *coverage = events ? client_coverage() : NULL;
	_cleanup_(json_putp) json_object *server = coverage ? client_server() : NULL;
	json_object *node = scope->view->node;

	if (!server)
		return NULL;
	json_add_string(report, "subject", scope->id);
	json_add_array(report, "findings");
	json_add_hostname(report);
	json_add_number(report, "usec", now_usec(CLOCK_REALTIME));
	json_share_keys(report, node,
			KEYS("version", "kernel", "health", "why_unknown", "source", "baseline",
			     "profile", "fingerprint", "domains", "rack"));
	json_add_array(report, "lacking");
	add_server(report, server);
	add_events(report, scope, events, since_usec);
	if (!report_add_parts(report, scope) ||
	    !report_add_verifications(report, scope, since_usec))
		return NULL;
	if (!scope_is_node(scope))
		note_nic_labels(report);
	add_present(json_add_array(report, "silences"), scope, member(node, "silences"), "subject");
	add_present(json_add_array(report, "coverage"), scope, coverage, "device");
	add_gaps(report, scope, since_usec);
	report_add_findings(report, scope, since_usec);
	report_add_log(report, scope, since_usec);
	report_add_journal(report, scope, since_usec, string_or(server, "sysroot", NULL));
	return json_object_get(report);
}
