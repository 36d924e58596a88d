// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <strings.h>

#include <gpulink/names.h>

#include "ctl/sections/sections.h"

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

static void add_counter(struct table *table, json_object *link, const char *name)
{
	json_object *counter = member(member(link, "counters"), name);

	table_add(table, PLAIN, counter ? text_scaled(json_object_get_double(counter)) : "-");
}

static void add_row(struct table *table, json_object *link, bool wide)
{
	const char *health = json_get_string(link, "health"), *peer = json_get_string(link, "peer");
	u64 bandwidth = number_of(link, "bandwidth"), speed = number_of(link, "speed"), errors;
	bool counted = sum_errors(link, &errors);

	table_add(table, PLAIN, id_of(link));
	table_add(table, PLAIN, json_get_string(link, "state"));
	table_add(table, style_of(health), health);
	table_add(table, PLAIN, peer[0] ? peer : "-");
	table_add(table, PLAIN, bandwidth ? text_gigabytes(bandwidth) : "-");
	add_counter(table, link, "transmit_bytes");
	add_counter(table, link, "receive_bytes");
	table_add(table, errors ? BOLD : PLAIN, counted ? text_scaled((double)errors) : "-");
	if (!wide)
		return;
	add_counter(table, link, "down_events");
	table_add(table, PLAIN, string_or(link, "width", "-"));
	table_add(table, PLAIN, speed ? text("%g", (double)speed / 1000) : "-");
}

void print_links(const struct vec *links, bool wide)
{
	_cleanup_(table_freep) struct table *table =
		table_of("LINK", "STATE", "HEALTH", "PEER", ">GB/s", ">TX", ">RX", ">ERR");
	json_object *link;

	if (wide) {
		table_add_column(table, "DROPS", true);
		table_add_column(table, "LANES", true);
		table_add_column(table, "Gb/s/LANE", true);
	}
	vec_for_each(link, links)
		add_row(table, link, wide);
	table_print(table, 0);
}
