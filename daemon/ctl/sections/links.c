// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <strings.h>

#include <gpulink/names.h>

#include "ctl/sections/rows.h"

bool link_is_relevant(const struct view *view, json_object *link)
{
	json_object *device = view_device_of(view, id_of(link));

	return !has_value(link, "health", "unused") && device_is_relevant(device) &&
	       (is_gpu(device) || link_is_listed_end(view, link));
}

static bool belongs_to(json_object *link, json_object *subject)
{
	const char *id = id_of(subject), *dash = strchr(id, '-'), *first;
	const char *peer = json_get_string(link, "peer");

	if (!dash)
		return id_within(id_of(link), id);
	first = text("%.*s", (int)(dash - id), id);
	return (id_within(id_of(link), first) && id_within(peer, dash + 1)) ||
	       (id_within(id_of(link), dash + 1) && id_within(peer, first));
}

static bool is_of_type(json_object *link, const struct vec *types)
{
	const char *type;

	vec_for_each(type, types)
		if (strcasecmp(type, json_get_string(link, "type")) == 0)
			return true;
	return !types->count;
}

static int check_type(const char *type)
{
	const char *known = "";

	for (u32 value = 1; value <= GL_LINK_TYPE_MAX; value++) {
		if (strcasecmp(gl_link_type_name(value), type) == 0)
			return 0;
		known = text_join(known, ", ", gl_link_type_name(value));
	}
	return fail_usage("--type: '%s' is none of %s.", type, known);
}

int select_links(const struct view *view, char **names, const struct vec *types, struct vec *links)
{
	_cleanup_(vec_release) struct vec subjects = {};
	json_object *link, *subject;
	const char *type;

	vec_for_each(type, types)
		if (check_type(type))
			return EXIT_USAGE;
	for (; *names; names++) {
		subject = view_require(view, *names);
		if (!subject)
			return EXIT_FAILURE;
		vec_append(&subjects, subject);
	}
	json_for_each(link, view->links) {
		bool chosen = !subjects.count;

		vec_for_each(subject, &subjects)
			chosen |= belongs_to(link, subject);
		if (chosen && is_of_type(link, types))
			vec_append(links, link);
	}
	return 0;
}

void select_devices(const struct view *view, char **names, struct vec *devices)
{
	json_object *device;

	json_for_each(device, view->devices) {
		bool chosen = !names[0];

		for (char **name = names; *name && !chosen; name++)
			chosen = view_resolve(view, *name) == device;
		if (chosen)
			vec_append(devices, device);
	}
}

json_object *plain_row(json_object *part, json_object *values)
{
	json_object *row = json_new();

	json_share_keys(
		row, part,
		KEYS("id", "state", "health", "peer", "bandwidth", "width", "speed", "saturated"));
	row_add_sums(row, false, part, values);
	return row;
}

static void add_row(struct table *table, json_object *row, struct link_columns columns)
{
	const char *health = json_get_string(row, "health"), *peer = json_get_string(row, "peer");
	u64 bandwidth = number_of(row, "bandwidth"), speed = number_of(row, "speed");

	table_add(table, PLAIN, id_of(row));
	table_add(table, PLAIN, json_get_string(row, "state"));
	table_add(table, style_of(health), health);
	table_add(table, PLAIN, peer[0] ? peer : "-");
	table_add(table, PLAIN, bandwidth ? text_gigabytes(bandwidth) : "-");
	add_sum_cells(table, row, KEYS("transmit_bytes", "receive_bytes", "errors"));
	if (columns.drops)
		add_sum_cells(table, row, KEYS("drops"));
	if (columns.lanes) {
		table_add(table, PLAIN, string_or(row, "width", "-"));
		table_add(table, PLAIN, speed ? text("%g", (double)speed / 1000) : "-");
	}
	if (columns.congestion)
		add_sum_cells(table, row, columns.congestion);
}

static struct table *table_of_rows(const struct vec *rows, struct link_columns columns)
{
	struct table *table =
		table_of("LINK", "STATE", "HEALTH", "PEER", ">GB/s", ">TX", ">RX", ">ERR");
	json_object *row;

	if (columns.drops)
		add_sum_columns(table, KEYS("drops"));
	if (columns.lanes) {
		table_add_column(table, "LANES", true);
		table_add_column(table, "Gb/s/LANE", true);
	}
	if (columns.congestion)
		add_sum_columns(table, columns.congestion);
	vec_for_each(row, rows)
		add_row(table, row, columns);
	return table;
}

static void print_congestion(const struct vec *rows, const char *const *keys)
{
	_cleanup_(table_freep) struct table *table = table_of("LINK");
	json_object *row;

	add_sum_columns(table, keys);
	vec_for_each(row, rows) {
		if (!congestion_keys(&(struct vec){ .items = (void **)&row, .count = 1 })[0])
			continue;
		table_add(table, PLAIN, id_of(row));
		add_sum_cells(table, row, keys);
	}
	putchar('\n');
	table_print(table, 0);
}

/* Few links count congestion, so it gets a table of its own if the terminal is too narrow. */
void print_link_rows(const struct vec *rows, struct link_columns columns)
{
	_cleanup_(table_freep) struct table *table = table_of_rows(rows, columns);
	const char *const *congestion = columns.congestion;
	bool apart = congestion && congestion[0] && !common.no_legend && !table_fits(table);

	if (apart) {
		table_freep(&table);
		columns.congestion = NULL;
		table = table_of_rows(rows, columns);
	}
	if (!columns.lanes && !common.no_legend)
		table_shrink(table, KEYS("GB/s"));
	table_print(table, 0);
	if (apart)
		print_congestion(rows, congestion);
}

void print_links(const struct vec *links, bool wide)
{
	_cleanup_(json_putp) json_object *pool = must(json_object_new_array());
	_cleanup_(vec_release) struct vec rows = {};
	json_object *link;

	vec_for_each(link, links)
		vec_append(&rows, json_append(pool, plain_row(link, member(link, "counters"))));
	print_link_rows(&rows,
			(struct link_columns){ wide, wide,
					       common.no_legend ? NULL : congestion_keys(&rows) });
}
