// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* All that a vendor's support asks for, in one file. */
#include <sys/utsname.h>

#include "ctl/sections/unwatched.h"
#include "ctl/verbs/verbs.h"

static const char *output_file, *since_text;

static const struct verb_option options[] = {
	{ "output", 'o', "FILE", "Write to FILE", .value = &output_file },
	{ "since", 'S', "TIME", "Leave out events and log lines before TIME",
	  .value = &since_text },
	{},
};

/* The subject's own device, both of a path's, and those at the far end of its links. */
static bool is_involved(const struct view *view, json_object *subject, json_object *device)
{
	const char *id = id_of(device);
	json_object *link;

	if (!subject || id_within(id_of(subject), id) ||
	    id_within(json_get_string(subject, "peer"), id))
		return true;
	json_for_each(link, view->links)
		if (is_device(subject) && id_within(id_of(link), id_of(subject)) &&
		    link_is_faulty(link) && id_within(json_get_string(link, "peer"), id))
			return true;
	return false;
}

static bool concerns_any(json_object *event, json_object *devices)
{
	json_object *device;

	json_for_each(device, devices)
		if (event_concerns(event, id_of(device)) ||
		    id_within(id_of(event), id_of(device)) ||
		    has_value(event, "device", id_of(device)))
			return true;
	return has_value(event, "subject", "") && member(event, "subject");
}

static void add_related(json_object *report, const char *key, json_object *list, bool all,
			u64 since_usec)
{
	json_object *array = json_add_array(report, key), *item;

	json_for_each(item, list)
		if ((all || concerns_any(item, member(report, "devices"))) &&
		    number_of(item, "usec") >= since_usec)
			json_append(array, json_object_get(item));
}

static bool add_devices(json_object *report, const struct view *view, json_object *subject)
{
	json_object *devices = json_add_array(report, "devices"), *device;

	json_for_each(device, view->devices) {
		json_object *history;

		if (!is_involved(view, subject, device))
			continue;
		history = client_history(id_of(device));
		if (!history)
			return false;
		json_add(device, "history", history);
		json_append(devices, json_object_get(device));
	}
	return true;
}

static void add_gaps(json_object *report, u64 since_usec)
{
	_cleanup_(json_putp) json_object *gaps = load_gaps(since_usec, U64_MAX);
	json_object *gap;

	if (gaps)
		json_add_array(report, "unwatched");
	json_for_each(gap, gaps)
		if (gap_is_of_node(gap) ||
		    json_find(member(report, "devices"), "id", json_get_string(gap, "subject")))
			json_append(member(report, "unwatched"), json_object_get(gap));
}

static json_object *gather(const struct view *view, json_object *subject, u64 since_usec)
{
	_cleanup_(json_putp) json_object *report = json_new(), *events = client_events(0);
	_cleanup_(json_putp) json_object *coverage = events ? client_coverage() : NULL;
	_cleanup_(json_putp) json_object *incidents = json_new();
	struct utsname host = {};
	json_object *event;

	uname(&host);
	json_add_string(report, "subject", id_of(subject));
	json_add_string(report, "hostname", host.nodename);
	json_add_number(report, "usec", now_usec(CLOCK_REALTIME));
	json_share_keys(report, view->node,
			KEYS("version", "kernel", "health", "why_unknown", "source", "baseline",
			     "profile", "fingerprint", "domains", "silences"));
	if (!coverage || !add_devices(report, view, subject))
		return NULL;

	json_for_each(event, events)
		note_incident(incidents, event);
	add_related(report, "links", view->links, !subject, 0);
	add_related(report, "paths", view->paths, !subject, 0);
	add_related(report, "problems", view->problems, !subject, 0);
	add_related(report, "events", events, !subject, since_usec);
	add_related(report, "log", member(member(view->node, "announcements"), "recent"), !subject,
		    since_usec);
	json_share(report, "coverage", coverage);
	add_gaps(report, since_usec);
	return json_object_get(report);
}

static void print_title(const char *title)
{
	print_heading(text("==== %s ====", title));
}

/* Other links appear only in their device's table. */
static bool deserves_detail(json_object *link, json_object *subject)
{
	u64 errors;

	sum_errors(link, &errors);
	return link == subject || gl_streq(id_of(link), json_get_string(subject, "peer")) ||
	       link_is_faulty(link) || errors || number_of(member(link, "counters"), "down_events");
}

static void print_device(const struct view *view, json_object *device, json_object *subject)
{
	_cleanup_(vec_release) struct vec links = {};
	json_object *link;

	putchar('\n');
	print_object(view, device);
	json_for_each(link, view->links)
		if (id_within(id_of(link), id_of(device)))
			vec_append(&links, link);
	if (links.count)
		putchar('\n');
	print_links(&links, false);
	print_history(member(device, "history"));
	vec_for_each(link, &links) {
		if (deserves_detail(link, subject)) {
			putchar('\n');
			print_object(view, link);
		}
	}
}

static void print_log(json_object *lines)
{
	json_object *line;

	json_for_each(line, lines) {
		const char *where = json_get_string(line, member(line, "link") ? "link" : "device");
		u64 count = number_of(line, "count");

		print_wrapped(0, 4, output_width(UNLIMITED_WIDTH), PLAIN,
			      text("%s %s: %s%s", moment_text(number_of(line, "usec")), where,
				   json_get_string(line, "cause"),
				   count > 1 ? text(" (%llu times)", count) : ""));
	}
	print_paragraph(0, DIM,
			text("%s 'journalctl -k' has the kernel's whole log.",
			     length_of(lines) ?
				     "These are the recent messages that gpulinkd decoded;" :
				     "gpulinkd has decoded no such message lately;"));
}

static void print_report(const struct view *view, json_object *report, json_object *changes,
			 json_object *subject)
{
	time_t now = time(NULL);
	char zone[16] = "";
	json_object *item;
	struct tm tm;

	if (localtime_r(&now, &tm))
		strftime(zone, sizeof(zone), "%z", &tm);
	print_paragraph(0, BOLD, text("gpulink report on %s", subject_name(id_of(subject))));
	putchar('\n');
	print_field(COLON, "Host", PLAIN, json_get_string(report, "hostname"));
	print_field(
		COLON, "Time", PLAIN,
		text("%s; all times are at UTC%s", moment_text(number_of(report, "usec")), zone));
	print_field(COLON, "Kernel", PLAIN, json_get_string(report, "kernel"));
	print_field(COLON, "gpulinkd", PLAIN, json_get_string(report, "version"));
	print_summary(view);

	print_title("Open problems");
	json_for_each(item, member(report, "problems"))
		print_problem(item);
	if (!length_of(member(report, "problems")))
		puts("None.");
	print_title("Timeline");
	json_for_each(item, member(report, "events"))
		print_event(item, 0, true);
	if (!length_of(member(report, "events")))
		puts(no_events_text(member(report, "unwatched")));
	print_gaps(member(report, "unwatched"), SIZE_MAX);
	print_title("Kernel log");
	print_log(member(report, "log"));
	print_title("Topology");
	print_matrices(view, changes, (struct matrix_choice){});
	if (subject && !is_device(subject) && !is_link(subject)) {
		putchar('\n');
		print_object(view, subject);
	}
	print_unseen(view, member(report, "coverage"), "");
	print_title("Devices and links");
	json_for_each(item, member(report, "devices"))
		print_device(view, item, subject);
}

static int run(char **operands)
{
	_cleanup_(json_putp) json_object *report = NULL, *changes = NULL;
	_cleanup_(view_release) struct view view = {};
	json_object *subject = NULL;
	u64 since_usec = 0;
	int ret = moment_argument("--since", since_text, &since_usec);

	if (ret)
		return ret;
	if (!view_load_subject(&view, operands[0], &subject))
		return EXIT_FAILURE;
	changes = client_changes();
	report = changes ? gather(&view, subject, since_usec) : NULL;
	if (!report)
		return client_fail();

	/* Only now, so that a failure leaves an earlier report as it was. */
	if (output_to_file(output_file))
		return EXIT_FAILURE;
	if (common.json)
		print_json(report);
	else
		print_report(&view, report, changes, subject);
	return EXIT_SUCCESS;
}

const struct verb verb_report = {
	.name = "report",
	.operands = "[ID]",
	.summary = "Everything for a vendor's support case, in one file",
	.options = options,
	.max_operands = 1,
	.run = run,
};
