// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A report as text. What a vendor asks for first comes first. */
#include "ctl/report/report.h"
#include "ctl/sections/sections.h"
#include "ctl/sections/unwatched.h"

#define IDENTITY_COLON 16

static void print_title(const char *title)
{
	print_heading(text("==== %s ====", title));
}

static void print_line(const char *line)
{
	print_wrapped(0, 4, output_width(UNLIMITED_WIDTH), PLAIN, line);
}

static const char *moment_of(json_object *object, const char *key)
{
	return member(object, key) ? moment_text(number_of(object, key)) : "";
}

static const char *period_text(json_object *object, const char *from, const char *to)
{
	if (!member(object, from))
		return member(object, to) ? text("until %s", moment_of(object, to)) : "";
	if (!member(object, to))
		return text("since %s", moment_of(object, from));
	return text("from %s to %s", moment_of(object, from), moment_of(object, to));
}

static void print_case(json_object *finding, const struct scope *scope)
{
	json_object *last = scope->stays.count ? scope->stays.items[scope->stays.count - 1] : NULL;
	bool past = flag_of(finding, "past");

	putchar('\n');
	print_paragraph(0, past ? BOLD : problem_style(finding),
			text("%s, %s", problem_title(finding),
			     text_join(past ? "past" : "open", ", ",
				       period_text(finding, "from_usec", "to_usec"))));
	print_paragraph(2, BOLD, json_get_string(finding, "summary"));
	print_field(COLON, "Suspect", PLAIN, suspect_text(finding));
	print_field(COLON, "Cost", PLAIN, json_get_string(finding, "cost"));
	if (past)
		return;
	print_field(COLON, "Action", PLAIN, json_get_string(finding, "action"));
	if (number_of(finding, "from_usec") < number_of(last, "from_usec"))
		print_field(COLON, "Note", WARN, "It began before this board was fitted here.");
}

static void print_cases(json_object *report, const struct scope *scope)
{
	json_object *item, *suspect;
	bool any = length_of(member(report, "findings"));

	print_title("Findings");
	json_for_each(item, member(report, "findings"))
		print_case(item, scope);
	json_for_each(item, member(report, "growth")) {
		json_for_each(suspect, member(item, "suspects")) {
			putchar('\n');
			print_line(text("%s stood out: %s", json_get_string(suspect, "subject"),
					json_get_string(suspect, "why")));
			any = true;
		}
	}
	if (!any && json_find(member(report, "lacking"), "what", PAST_FINDINGS))
		puts("None is open, and the past ones could not be read.");
	else if (!any)
		puts("None while gpulink was watching, in the time that this report covers.");
}

static void print_identity(json_object *device, const struct scope *scope)
{
	static const char *const fields[][2] = {
		{ "Model", "model" },	    { "Location", "location" },
		{ "Name", "name" },	    { "Serial", "serial" },
		{ "UUID", "uuid" },	    { "Part number", "part_number" },
		{ "Firmware", "firmware" },
	};
	bool removed = is_removed(device);
	json_object *stay = removed ? device : scope_stay_at(scope, id_of(device), SCOPE_NOW);
	const char *kind = proper_name(json_get_string(device, "kind"));

	putchar('\n');
	if (!removed)
		print_paragraph(0, BOLD, text("%s %s", kind, id_of(device)));
	else if (id_of(device)[0])
		print_paragraph(0, BOLD, text("Removed %s, last at %s", kind, id_of(device)));
	else
		print_paragraph(0, BOLD, "Removed board, whose address is not known");
	if (!member(device, "serial") && !member(device, "uuid"))
		print_field(IDENTITY_COLON, "UUID or serial", PLAIN,
			    string_or(device, "board", "not known"));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		print_field(IDENTITY_COLON, fields[i][0], PLAIN,
			    json_get_string(device, fields[i][1]));
	print_field(IDENTITY_COLON, "Driver", PLAIN,
		    text_join(string_or(device, "driver", json_get_string(stay, "driver")), " ",
			      string_or(device, "driver_version",
					json_get_string(stay, "driver_version"))));
	print_field(IDENTITY_COLON, "Kernel", PLAIN, json_get_string(device, "kernel"));
	print_field(IDENTITY_COLON, "First seen here", PLAIN, moment_of(stay, "first_seen_usec"));
	if (!has_value(device, "state", "active"))
		print_field(IDENTITY_COLON, "Last seen", PLAIN, moment_of(stay, "last_seen_usec"));
}

static void print_identities(json_object *report, const struct scope *scope)
{
	json_object *item;

	print_title("Parts");
	json_for_each(item, member(report, "devices"))
		print_identity(item, scope);
	if (length_of(member(report, "stays")) > 1)
		print_heading("The board has been at:");
	json_for_each(item, member(report, "stays"))
		if (length_of(member(report, "stays")) > 1)
			print_item(text_join(
				text_join(id_of(item), ", ", json_get_string(item, "location")),
				", ", period_text(item, "from_usec", "to_usec")));
}

static void print_server(json_object *report, const struct scope *scope)
{
	static const char *const fields[][4] = {
		{ "Server", "sys_vendor", "product_name", "product_version" },
		{ "SKU", "product_sku" },
		{ "Server serial", "product_serial" },
		{ "Server UUID", "product_uuid" },
		{ "Chassis serial", "chassis_serial" },
		{ "Mainboard", "board_vendor", "board_name" },
		{ "Mainboard serial", "board_serial" },
		{ "BIOS", "bios_vendor", "bios_version", "bios_date" },
	};
	json_object *server = member(report, "server");
	time_t now = time(NULL);
	char zone[16] = "";
	struct tm tm;

	print_title("Server");
	print_field(IDENTITY_COLON, "Host", PLAIN, json_get_string(report, "hostname"));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const char *value = "";

		for (size_t j = 1; j < ARRAY_SIZE(fields[i]) && fields[i][j]; j++)
			value = text_join(value, ", ", json_get_string(server, fields[i][j]));
		print_field(IDENTITY_COLON, fields[i][0], PLAIN, value);
	}
	print_field(IDENTITY_COLON, "Kernel", PLAIN, json_get_string(report, "kernel"));
	print_field(IDENTITY_COLON, "gpulinkd", PLAIN, json_get_string(report, "version"));
	if (localtime_r(&now, &tm))
		strftime(zone, sizeof(zone), "%z", &tm);
	print_field(IDENTITY_COLON, "Time", PLAIN,
		    text("%s; all times are at UTC%s", moment_of(report, "usec"), zone));
	if (!scope_is_node(scope))
		return;
	putchar('\n');
	print_summary(scope->view);
}

static void print_lacking(json_object *lacking)
{
	json_object *item;

	if (length_of(lacking))
		print_heading("Missing from this report:");
	json_for_each(item, lacking)
		print_item(text("%s: %s", json_get_string(item, "what"),
				json_get_string(item, "why")));
}

static void print_timeline(json_object *report)
{
	json_object *item;

	print_title("Open problems");
	json_for_each(item, member(report, "problems"))
		print_problem(item);
	if (!length_of(member(report, "problems")))
		puts("None.");
	if (length_of(member(report, "silences")))
		print_heading("Silenced:");
	print_silences(member(report, "silences"));
	print_title("Timeline");
	json_for_each(item, member(report, "events"))
		print_event(item, 0, true);
	if (!length_of(member(report, "events")))
		puts(no_events_text(member(report, "unwatched")));
	print_gaps(member(report, "unwatched"), SIZE_MAX);
}

static void print_log(json_object *report)
{
	json_object *line;

	print_title("Kernel log");
	json_for_each(line, member(report, "log")) {
		const char *where = string_or(line, "link", json_get_string(line, "device"));
		u64 count = number_of(line, "count");

		print_line(text("%s %s%s", moment_of(line, "usec"),
				text_join(where, ": ", json_get_string(line, "cause")),
				count > 1 ? text(" (%llu times)", count) : ""));
	}
	if (!length_of(member(report, "log")))
		puts("gpulinkd has decoded no line about this.");
	if (!member(report, "journal"))
		return;
	print_heading("As the journal has them:");
	json_for_each(line, member(report, "journal"))
		print_line(
			text("%s %s", moment_of(line, "usec"), json_get_string(line, "message")));
	if (!length_of(member(report, "journal")))
		puts("None.");
}

static void add_growth_rows(struct table *table, json_object *part, unsigned int *rows)
{
	json_object *growth = member(part, "growth");

	if (!json_object_is_type(growth, json_type_object))
		return;
	json_object_object_foreach(growth, counter, value) {
		if (!counter_is_error(counter) && !gl_streq(counter, "down_events"))
			continue;
		table_add(table, PLAIN, json_get_string(part, "subject"));
		table_add(table, PLAIN, counter);
		table_add(table, PLAIN, json_object_get_string(value) ?: "");
		++*rows;
	}
}

static void print_growth(json_object *window)
{
	_cleanup_(table_freep) struct table *table = table_of("PART", "COUNTER", ">GROWTH");
	const char *period = period_text(window, "counted_since_usec", "counted_until_usec");
	unsigned int rows = 0;
	json_object *part;

	json_for_each(part, member(window, "parts"))
		add_growth_rows(table, part, &rows);
	if (!length_of(member(window, "parts")))
		print_line("Nothing was recorded.");
	else
		print_line(text(rows ? "Errors and drops %s:" : "No errors or drops %s.", period));
	table_print(table, 2);
}

/* Other links appear only in their device's table. */
static bool deserves_detail(json_object *link, json_object *subject)
{
	u64 errors;

	sum_errors(link, &errors);
	return link == subject || gl_streq(id_of(link), json_get_string(subject, "peer")) ||
	       (link_is_faulty(link) && !is_removed(link)) || errors ||
	       number_of(member(link, "counters"), "down_events");
}

static void print_former_links(const struct vec *links)
{
	_cleanup_(table_freep) struct table *table = table_of("LINK", "LED TO");
	json_object *link;

	vec_for_each(link, links) {
		table_add(table, PLAIN, port_of(link));
		table_add(table, PLAIN, string_or(link, "peer", "-"));
	}
	table_print(table, 2);
}

static void print_device(json_object *report, const struct scope *scope, json_object *device)
{
	_cleanup_(vec_release) struct vec links = {};
	json_object *link;

	putchar('\n');
	print_object(scope->view, device);
	json_for_each(link, member(report, "links"))
		if (gl_streq(device_id_of(id_of(link)), id_of(device)) &&
		    has_value(link, "board", json_get_string(device, "board")))
			vec_append(&links, link);
	if (links.count)
		putchar('\n');
	if (is_removed(device))
		print_former_links(&links);
	else
		print_links(&links, false);
	print_history(member(device, "history"));
	if (member(device, "replacements"))
		print_paragraph(
			0, DIM,
			"The totals of the PCIe links are the slot's, and include its earlier boards.");
	vec_for_each(link, &links) {
		if (deserves_detail(link, scope->subject)) {
			putchar('\n');
			print_object(scope->view, link);
		}
	}
}

void report_print(json_object *report, const struct scope *scope, json_object *changes)
{
	json_object *subject = scope->subject, *item;
	json_object *first = json_object_array_get_idx(list_at(report, "devices"), 0);
	const char *name = subject_name(scope->id);

	if (is_removed(first))
		name = text("the removed board %s",
			    string_or(first, "serial", json_get_string(first, "board")));
	print_paragraph(0, BOLD, text("gpulink report on %s", name));
	print_cases(report, scope);
	if (!scope_is_node(scope))
		print_identities(report, scope);
	print_server(report, scope);
	print_lacking(member(report, "lacking"));
	print_timeline(report);
	print_log(report);
	print_title("Growth");
	json_for_each(item, member(report, "growth"))
		print_growth(item);
	if (length_of(member(report, "verifications")))
		print_title("Verifications");
	json_for_each(item, member(report, "verifications"))
		report_print_verification(item, scope_is_node(scope));
	if (scope_is_node(scope)) {
		print_title("Topology");
		print_matrices(scope->view, changes, (struct matrix_choice){});
		print_unseen(scope->view, member(report, "coverage"), "");
	}
	print_title("Devices and links");
	if (subject && !is_device(subject) && !is_link(subject)) {
		putchar('\n');
		print_object(scope->view, subject);
	}
	json_for_each(item, member(report, "devices")) {
		print_device(report, scope, item);
		if (!scope_is_node(scope) && !is_removed(item) &&
		    scope_covers(scope, id_of(item), SCOPE_NOW))
			print_unseen(scope->view, member(report, "coverage"), id_of(item));
	}
}
