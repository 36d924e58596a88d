// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/sections/changes.h"
#include "ctl/format/table.h"

static bool has_fewer_links(json_object *path)
{
	return number_of(path, "links") < number_of(path, "baseline_links");
}

/* The weight is 0 if there is no route. Over PCIe it is only the driver's guess. */
static bool is_longer(json_object *path)
{
	u64 weight = number_of(path, "weight"), baseline = number_of(path, "baseline_weight");

	return baseline && !has_value(path, "type", "pcie") && (!weight || weight > baseline);
}

static bool is_slower(json_object *path)
{
	json_object *capacity = member(path, "capacity");

	return bandwidth_is_below(figure_now(capacity), figure_baseline(capacity));
}

/* What MIG has switched off stays in a path's count of links, but leaves its baseline bandwidth. */
static bool is_excused(json_object *path)
{
	json_object *capacity = member(path, "capacity");

	return has_value(path, "type", "nvlink") && !number_of(path, "links") && capacity &&
	       figure_now(capacity) >= figure_baseline(capacity);
}

bool path_has_changed(json_object *path)
{
	return (has_fewer_links(path) || is_longer(path) || is_slower(path)) && !is_excused(path);
}

static json_object *add_change(json_object *changes, json_object *subject, const char *what)
{
	json_object *change = json_append(changes, json_new());

	json_add_string(change, "subject", id_of(subject));
	json_add_string(change, "what", what);
	return change;
}

static void add_words(json_object *changes, json_object *subject, const char *baseline,
		      const char *now)
{
	json_object *change = add_change(changes, subject, "state");

	json_add_string(change, "baseline", baseline);
	json_add_string(change, "now", now);
}

static void add_numbers(json_object *changes, json_object *subject, const char *what, u64 baseline,
			u64 now)
{
	json_object *change = add_change(changes, subject, what);

	json_add_number(change, "baseline", baseline);
	json_add_number(change, "now", now);
}

static void add_key(json_object *changes, json_object *subject, const char *key)
{
	add_numbers(changes, subject, key, number_of(subject, text("baseline_%s", key)),
		    number_of(subject, key));
}

static bool has_fallen(json_object *link, const char *key)
{
	return number_of(link, key) &&
	       number_of(link, key) < number_of(link, text("baseline_%s", key));
}

static void add_link(json_object *changes, json_object *link)
{
	if (has_value(link, "health", "failed") || has_value(link, "health", "training") ||
	    (has_value(link, "health", "degraded") && has_value(link, "state", "down")))
		add_words(changes, link, "up",
			  has_value(link, "state", "unknown") ? "missing" :
								json_get_string(link, "state"));
	if (!link_works(link) || has_value(link, "state", "sleep"))
		return;
	if (has_fallen(link, "width"))
		add_key(changes, link, "width");
	/* An idle GPU slows its PCIe link on purpose. */
	else if (has_value(link, "type", "pcie") ?
			 has_value(link, "health", "degraded") && has_fallen(link, "speed") :
			 has_fallen(link, "bandwidth") &&
				 bandwidth_is_below(number_of(link, "bandwidth"),
						    number_of(link, "baseline_bandwidth")))
		add_key(changes, link, has_value(link, "type", "pcie") ? "speed" : "bandwidth");
}

bool link_has_changed(json_object *link)
{
	_cleanup_(json_putp) json_object *changes = must(json_object_new_array());

	add_link(changes, link);
	return length_of(changes);
}

static void add_path(json_object *changes, json_object *path)
{
	json_object *capacity = member(path, "capacity");

	if (has_fewer_links(path))
		add_key(changes, path, "links");
	if (is_longer(path))
		add_key(changes, path, "weight");
	if (!has_fewer_links(path) && is_slower(path))
		add_numbers(changes, path, "bandwidth", figure_baseline(capacity),
			    figure_now(capacity));
}

json_object *list_changes(const struct view *view)
{
	json_object *changes = must(json_object_new_array()), *item;

	json_for_each(item, view->devices)
		if (has_value(item, "state", "lost") && device_matters(item))
			add_words(changes, item, "present", "lost");
	json_for_each(item, view->links)
		if (link_leads(view, item))
			add_link(changes, item);
	json_for_each(item, view->paths)
		if (path_has_changed(item))
			add_path(changes, item);
	return changes;
}

static const char *value_text(json_object *change, const char *key)
{
	if (has_value(change, "what", "bandwidth"))
		return text("%s GB/s", text_gigabytes(number_of(change, key)));
	if (has_value(change, "what", "speed"))
		return text("%g Gb/s", (double)number_of(change, key) / 1000);
	if (has_value(change, "what", "weight") && !number_of(change, key))
		return "no route";
	return json_get_string(change, key);
}

void print_changes(const struct vec *changes)
{
	_cleanup_(table_freep) struct table *table = table_of("SUBJECT", "WHAT", "BASELINE", "NOW");
	json_object *change;

	vec_for_each(change, changes) {
		table_add(table, PLAIN, json_get_string(change, "subject"));
		table_add(table, PLAIN, json_get_string(change, "what"));
		table_add(table, PLAIN, value_text(change, "baseline"));
		table_add(table, BAD, value_text(change, "now"));
	}
	table_print(table, 0);
}
