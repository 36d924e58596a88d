// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The rows of many links as one. */
#include "ctl/sections/rows.h"

bool link_works(json_object *link)
{
	if (has_value(link, "health", "unused"))
		return false;
	return has_value(link, "health", "ok") || has_value(link, "state", "up") ||
	       has_value(link, "state", "sleep");
}

void row_add_share(json_object *row)
{
	u64 capacity = number_of(row, "bandwidth");
	double share = (double)max(number_of(row, "transmit_bytes_per_second"),
				   number_of(row, "receive_bytes_per_second"));

	if (!capacity ||
	    !(member(row, "transmit_bytes_per_second") || member(row, "receive_bytes_per_second")))
		return;
	share /= (double)capacity;
	json_add(row, "share", json_object_new_double_s(share, text("%.4f", share)));
}

json_object *device_row(const struct view *view, json_object *device)
{
	json_object *row = json_new();

	json_share_keys(row, device, KEYS("id", "kind", "state", "health"));
	if (!gl_streq(view_name(view, device), id_of(device)))
		json_add_string(row, "name", view_name(view, device));
	/* A device that is excluded or suspended has no fault, but is not known to be well. */
	if (has_value(device, "state", "lost") ||
	    (!health_rank(device) && !has_value(device, "state", "active")))
		json_share(row, "health", member(device, "state"));
	json_add_number(row, "links", 0);
	json_add_number(row, "links_up", 0);
	json_add_number(row, "faulty_links", 0);
	return row;
}

static void merge(json_object *row, json_object *other)
{
	json_object *name;

	if (health_rank(other) > health_rank(row))
		json_share(row, "health", member(other, "health"));
	json_object_object_foreach(other, key, value)
		if (json_object_is_type(value, json_type_int) &&
		    !strstr(" bandwidth width speed ", text(" %s ", key)))
			add_to_number(row, key, json_object_get_uint64(value));
	json_for_each(name, member(other, "saturated"))
		json_append(list_at(row, "saturated"), json_object_get(name));
	/* Only links whose traffic is counted, or a device would never seem to be fully used. */
	if (member(other, "share") && link_works(other))
		add_to_number(row, "bandwidth", number_of(other, "bandwidth"));
	row_add_share(row);
}

void device_row_add(json_object *row, json_object *measured)
{
	merge(row, measured);
	if (!is_link(measured))
		return;
	add_to_number(row, "links", 1);
	add_to_number(row, "faulty_links", link_is_faulty(measured));
	add_to_number(row, "links_up",
		      link_works(measured) && !has_value(measured, "health", "failed") &&
			      !has_value(measured, "health", "unknown"));
}

/* A faulty cable is named apart from the rows, so it need not single out its switch. */
static bool may_share_row(json_object *row)
{
	return !is_gpu(row) && !is_nic(row) && has_value(row, "state", "active") &&
	       !number_of(row, "errors") && (!health_rank(row) || number_of(row, "faulty_links"));
}

static bool shares_row(json_object *row, json_object *other)
{
	return may_share_row(row) && may_share_row(other) &&
	       has_value(row, "kind", json_get_string(other, "kind"));
}

void group_device_rows(struct vec *rows)
{
	for (unsigned int i = 0; i < rows->count; i++) {
		json_object *row = rows->items[i];
		unsigned int kept = i + 1, members = 1;

		for (unsigned int j = i + 1; j < rows->count; j++) {
			if (shares_row(row, rows->items[j])) {
				merge(row, rows->items[j]);
				members++;
			} else {
				rows->items[kept++] = rows->items[j];
			}
		}
		rows->count = kept;
		if (members > 1)
			json_add_number(row, "devices", members);
	}
}

void add_device_cells(struct table *table, json_object *row)
{
	const char *health = json_get_string(row, "health"), *kind = json_get_string(row, "kind");
	u64 links = number_of(row, "links"), up = number_of(row, "links_up");
	u64 devices = number_of(row, "devices");

	kind = proper_name(kind);
	table_add(table, PLAIN, devices ? text_count(devices, kind) : id_of(row));
	table_add(table, PLAIN, devices ? "-" : string_or(row, "name", text("(%s)", kind)));
	table_add(table, style_of(health), health);
	table_add(table, up < links ? WARN : PLAIN, text("%llu/%llu", up, links));
}
