// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What cannot be read of the devices, listed once for all that share a reason. */
#include "ctl/sections/sections.h"

#define MAX_NAMED 3

/* @groups maps a reason to aspects, and each of those to the devices. */
static void add(json_object *groups, const char *reason, const char *aspect, json_object *device)
{
	json_object *devices = list_at(object_at(groups, reason), aspect);

	if (device)
		json_append(devices, json_object_get(device));
}

static bool is_wanted(json_object *device, const char *only)
{
	/* A lost device has a problem already, and nothing can be read of it. */
	return !has_value(device, "state", "lost") &&
	       (only[0] ? gl_streq(id_of(device), only) : device_is_relevant(device));
}

static void add_coverage(json_object *groups, const struct view *view, json_object *row,
			 const char *only)
{
	json_object *device = view_find(view, json_get_string(row, "device"));
	const char *aspect = json_get_string(row, "aspect");

	/* A kernel has no tracepoints for drivers that are not loaded. */
	if (has_value(row, "status", "observed") || !is_wanted(device, only) ||
	    (has_value(row, "status", "unsupported") && strstr(aspect, "tracepoint")))
		return;
	add(groups, text_join(json_get_string(row, "status"), ", ", json_get_string(row, "detail")),
	    aspect, device);
}

static bool gap_is_in_coverage(json_object *coverage, json_object *device, json_object *gap)
{
	json_object *row;

	json_for_each(row, coverage)
		if (has_value(row, "device", id_of(device)) &&
		    strstr(json_get_string(row, "detail"), json_get_string(gap, "detail")))
			return true;
	return false;
}

static void add_gaps(json_object *groups, json_object *coverage, json_object *device)
{
	json_object *gap;

	json_for_each(gap, member(device, "unobserved"))
		if (!gap_is_in_coverage(coverage, device, gap))
			add(groups,
			    text_join(json_get_string(gap, "cause"), ", ",
				      json_get_string(gap, "detail")),
			    json_get_string(gap, "source"), device);
}

static const char *devices_text(const struct view *view, json_object *devices)
{
	size_t count = length_of(devices), alike = 0;
	const char *kind = "", *ids = "";
	json_object *device;

	json_for_each(device, devices) {
		kind = kind[0] ? kind : json_get_string(device, "kind");
		alike += has_value(device, "kind", kind);
		ids = text_join(ids, ", ", id_of(device));
	}
	if (count > 1 && alike == count && count == view_count_devices(view, kind))
		return text("every %s", proper_name(kind));
	if (count > MAX_NAMED)
		return text_count(count, alike == count ? proper_name(kind) : "device");
	return ids;
}

static void print_group(const struct view *view, const char *reason, json_object *aspects,
			bool with_devices)
{
	_cleanup_(json_putp) json_object *lines = json_new();

	json_object_object_foreach(aspects, aspect, devices) {
		const char *where = with_devices ? devices_text(view, devices) : "";

		json_add_string(lines, where,
				text_join(json_get_string(lines, where), ", ", aspect));
	}
	json_object_object_foreach(lines, where, what)
		print_item(text("%s: %s", text_join(json_object_get_string(what), " of ", where),
				reason));
}

void print_unseen(const struct view *view, json_object *coverage, const char *device)
{
	_cleanup_(json_putp) json_object *groups = json_new();
	json_object *item;

	json_for_each(item, coverage)
		add_coverage(groups, view, item, device);
	json_for_each(item, view->devices)
		if (is_wanted(item, device))
			add_gaps(groups, coverage, item);

	if (json_object_object_length(groups))
		print_heading("Not seen:");
	json_object_object_foreach(groups, reason, aspects)
		print_group(view, reason, aspects, !device[0]);
}
