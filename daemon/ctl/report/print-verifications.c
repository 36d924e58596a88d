// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/report/report.h"
#include "ctl/sections/sections.h"

static const char *results_text(json_object *items)
{
	_cleanup_(json_putp) json_object *counts = json_new();
	json_object *item;

	json_for_each(item, items)
		tally(counts, json_get_string(item, "result"));
	return tally_text(counts, " ");
}

static const char *load_text(json_object *load)
{
	const char *line = string_or(load, "message", json_get_string(load, "outcome"));
	json_object *runtime;

	json_for_each(runtime, member(load, "runtimes"))
		line = text_join(line, "; ",
				 text("%s %s", text_upper(json_get_string(runtime, "runtime")),
				      json_get_string(runtime, "version")));
	return line;
}

static const char *device_text(json_object *device)
{
	static const char *const fields[][2] = { { "serial", "serial" },
						 { "firmware", "firmware" },
						 { "driver_version", "driver" } };
	const char *line = text("%s %s", id_of(device), json_get_string(device, "result"));

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (member(device, fields[i][0]))
			line = text("%s, %s %s", line, fields[i][1],
				    json_get_string(device, fields[i][0]));
	return text_join(line, "; ", json_get_string(device, "why"));
}

static const char *bytes_text(json_object *link, const char *key)
{
	return member(link, key) ? text_scaled((double)number_of(link, key)) : "-";
}

static const char *speed_text(json_object *copy, const char *key)
{
	return member(copy, key) ? text_gigabytes(number_of(copy, key)) : "-";
}

static void add_result(struct table *table, json_object *item)
{
	table_add(table, result_style(item), json_get_string(item, "result"));
	table_add(table, PLAIN, json_get_string(item, "why"));
}

static void print_link_results(json_object *links, bool all)
{
	_cleanup_(table_freep) struct table *table =
		table_of("LINK", ">SENT", ">RECEIVED", "RESULT", "WHY");
	json_object *link;

	json_for_each(link, links) {
		if (!all && !has_value(link, "result", "fail"))
			continue;
		table_add(table, PLAIN, id_of(link));
		table_add(table, PLAIN, bytes_text(link, "transmit_bytes"));
		table_add(table, PLAIN, bytes_text(link, "receive_bytes"));
		add_result(table, link);
	}
	table_print(table, 2);
}

static void print_copy_results(json_object *copies, bool all)
{
	_cleanup_(table_freep) struct table *table =
		table_of("FROM", "TO", ">GB/S", ">BOUND", "RESULT", "WHY");
	json_object *copy;

	json_for_each(copy, copies) {
		if (!all && !has_value(copy, "result", "fail"))
			continue;
		table_add(table, PLAIN, json_get_string(copy, "from"));
		table_add(table, PLAIN, json_get_string(copy, "to"));
		table_add(table, PLAIN, speed_text(copy, "bytes_per_second"));
		table_add(table, PLAIN, speed_text(copy, "expected_bytes_per_second"));
		add_result(table, copy);
	}
	table_print(table, 2);
}

/* A whole node has hundreds of links and copies, so only those that failed get a row. */
void report_print_verification(json_object *record, bool of_node)
{
	json_object *load = member(record, "load"), *item;
	const char *why = json_get_string(record, "why");

	putchar('\n');
	print_paragraph(
		0, BOLD,
		text("%s %s, %s", moment_text(number_of(record, "ended_usec")),
		     json_get_string(record, "result"),
		     run_text(flag_of(record, "whole_node"), json_get_string(load, "command"))));
	if (!has_value(load, "message", why) && !json_find(member(record, "failed"), "why", why))
		print_field(COLON, "Why", PLAIN, why);
	json_for_each(item, member(record, "failed"))
		print_field(COLON, "Blamed", BAD,
			    text("%s: %s",
				 place_text(subject_name(json_get_string(item, "subject")),
					    json_get_string(item, "location")),
				 json_get_string(item, "why")));
	if (has_value(record, "result", "fail") && !length_of(member(record, "failed")))
		print_field(COLON, "Blamed", PLAIN, "a part that is not in this report");
	print_field(COLON, "Load", PLAIN, load_text(load));
	if (of_node)
		print_field(COLON, "Devices", PLAIN, results_text(member(record, "devices")));
	json_for_each(item, member(record, "devices"))
		if (!of_node || has_value(item, "result", "fail"))
			print_field(COLON, "Device", PLAIN, device_text(item));
	print_field(COLON, "Links", PLAIN, results_text(member(record, "links")));
	print_field(COLON, "Copies", PLAIN, results_text(member(record, "pairs")));
	print_field(COLON, "Measured", PLAIN, copies_text(member(record, "pairs")));
	print_link_results(member(record, "links"), !of_node);
	print_copy_results(member(record, "pairs"), !of_node);
}
