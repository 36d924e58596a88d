// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which links or devices get a row. */
#include "ctl/sections/rows.h"

/* What fits 24 lines with the legends. It is fixed, so that a node looks the same everywhere. */
#define MAX_UNFOLDED_ROWS 19

int list_check_options(const struct list_options *options)
{
	if (options->by && !gl_streq(options->by, "link") && !gl_streq(options->by, "device"))
		return fail_usage("--by: '%s' is not link or device.", options->by);
	return options->sort ? check_sort_key(options->sort, options->live) : 0;
}

void list_release(struct list *list)
{
	vec_release(&list->rows);
	vec_release(&list->faulty);
	json_object_put(list->pool);
}

static bool passes_filters(json_object *row, const struct list_options *options)
{
	return (!options->faulty || health_rank(row)) && (!options->grew || row_grew(row));
}

/* Some drivers count errors for a whole device, which no link's row would show. */
static void list_links(struct list *list, const struct view *view, const struct vec *measured,
		       bool all, const struct list_options *options)
{
	json_object *row;

	vec_for_each(row, measured) {
		if (!passes_filters(row, options) || !(is_link(row) || options->grew))
			continue;
		if (!is_link(row) || all || link_is_relevant(view, view_find(view, id_of(row))))
			vec_append(&list->rows, row);
		else
			list->hidden++;
	}
	list->links = vec_count(row, &list->rows, is_link(row));
}

/* NULL if nothing of the device was chosen, or it has nothing to show. */
static json_object *fold_device(struct list *list, const struct view *view, json_object *device,
				const struct vec *measured, bool all)
{
	json_object *row = json_append(list->pool, device_row(view, device)), *part;
	bool whole = false;

	vec_for_each(part, measured) {
		if (id_within(id_of(part), id_of(device)) && !has_value(part, "health", "unused")) {
			device_row_add(row, part);
			whole |= !is_link(part);
		}
	}
	if (!all && !device_is_relevant(device) && !health_rank(row))
		return NULL;
	if (number_of(row, "links") || (whole && (is_gpu(row) || is_nic(row) || health_rank(row))))
		return row;
	return NULL;
}

/* GPUs, then NICs, as in topo */
static unsigned int place_of_kind(json_object *row)
{
	return !is_gpu(row) + (!is_gpu(row) && !is_nic(row));
}

static void list_devices(struct list *list, const struct view *view, const struct vec *measured,
			 bool all, const struct list_options *options)
{
	bool by_address = options->sort && gl_streq(options->sort, "id");
	json_object *device;

	list->rows.count = 0;
	json_for_each(device, view->devices) {
		json_object *row = fold_device(list, view, device, measured, all);
		unsigned int at = list->rows.count;

		if (!row || !passes_filters(row, options))
			continue;
		while (!by_address && at &&
		       place_of_kind(list->rows.items[at - 1]) > place_of_kind(row))
			at--;
		vec_insert(&list->rows, at, row);
	}
	list->devices = list->rows.count;
	if (!options->by && list->rows.count > MAX_UNFOLDED_ROWS)
		group_device_rows(&list->rows);
}

/* The switch's end of a cable would only repeat the GPU's. */
static bool is_worth_naming(const struct view *view, json_object *link)
{
	json_object *far = view_find(view, json_get_string(link, "peer"));

	return link_is_faulty(link) &&
	       (link_is_relevant(view, link) || !is_link(far) || !link_is_faulty(far));
}

int list_make(struct list *list, const struct view *view, char **names,
	      const struct list_options *options)
{
	_cleanup_(vec_release) struct vec parts = {}, measured = {};
	int status = select_links(view, names, &options->types, &parts);
	bool all = options->all || names[0];
	json_object *part;

	if (status)
		return status;
	vec_for_each(part, &parts) {
		if (is_worth_naming(view, part))
			vec_append(&list->faulty, part);
		list->excused += flag_of(part, "expected") && has_value(part, "health", "unused") &&
				 is_gpu(view_device_of(view, id_of(part)));
		list->saturated += length_of(member(part, "saturated")) > 0;
	}
	if (!options->types.count)
		select_devices(view, names, &parts);
	list->pool = must(json_object_new_array());
	vec_for_each(part, &parts)
		vec_append(&measured,
			   json_append(list->pool, options->measure(view, part, options->context)));

	list_links(list, view, &measured, all, options);
	if (options->by)
		list->folded = gl_streq(options->by, "device");
	else
		list->folded = list->rows.count > MAX_UNFOLDED_ROWS && !all && !options->unfolded &&
			       !options->faulty && !options->types.count && !common.json &&
			       !common.no_legend;
	if (list->folded)
		list_devices(list, view, &measured, all, options);
	if (options->sort)
		sort_rows(&list->rows, options->sort);
	return 0;
}

void list_forget_shown(struct list *list, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		json_object *link;

		vec_for_each(link, &list->faulty) {
			if (gl_streq(id_of(link), id_of(list->rows.items[i]))) {
				vec_remove(&list->faulty, link);
				break;
			}
		}
	}
}

const char *list_count_text(const struct list *list, const char *noun)
{
	if (list->folded)
		return text_count(list->devices, "device");
	return text_join(text_count(list->links, noun), " and ",
			 list->rows.count > list->links ?
				 text_count(list->rows.count - list->links, "device") :
				 "");
}

const char *saturation_text(const struct list *list)
{
	return text("+: a counter is stuck at its maximum, on %s.",
		    text_count(list->saturated, "link"));
}

static bool is_next_port(json_object *link, json_object *next)
{
	const char *number = port_of(link) + strcspn(port_of(link), "0123456789");

	return *number && has_value(next, "health", json_get_string(link, "health")) &&
	       has_value(next, "id",
			 text("%.*s%lu", (int)(number - id_of(link)), id_of(link),
			      strtoul(number, NULL, 10) + 1));
}

const char *links_by_health(const struct view *view, const struct vec *links)
{
	_cleanup_(vec_release) struct vec sorted = {};
	const char *line = "", *health = "";
	json_object *link;

	vec_for_each(link, links)
		vec_append(&sorted, link);
	sort_rows(&sorted, "health");
	for (unsigned int i = 0; i < sorted.count; i++) {
		json_object *first = sorted.items[i];

		while (i + 1 < sorted.count && is_next_port(sorted.items[i], sorted.items[i + 1]))
			i++;
		if (has_value(first, "health", health)) {
			line = text("%s, ", line);
		} else {
			health = json_get_string(first, "health");
			line = text_join(line, "; ", text("%s: ", health));
		}
		line = text_join(text("%s%s", line, view_name(view, first)), " to ",
				 sorted.items[i] == first ? "" : port_of(sorted.items[i]));
	}
	return line;
}
