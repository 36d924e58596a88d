// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>

#include "ctl/sections/rows.h"
#include "ctl/verbs/verbs.h"

/* The heading, the legends and the shell's prompt */
#define LINES_BESIDE_ROWS 5

static struct list_options wanted;
static const char *since_text;
static bool wide;

static const struct verb_option options[] = {
	{ "all", 'a', NULL, "Also unused ports, switches' ends, and NICs that serve no GPU",
	  .flag = &wanted.all },
	{ "by", 0, "WHAT", "A row for each link, or for each device (the default on a big node)",
	  .value = &wanted.by },
	{ "faulty", 0, NULL, "Only links that are neither ok nor unused", .flag = &wanted.faulty },
	{ "failed", .flag = &wanted.faulty },
	{ "grew", 0, NULL, "Only where errors, drops or congestion grew (in the last hour)",
	  .flag = &wanted.grew },
	{ "since", 'S', "TIME", "The growth since then, in place of lifetime totals",
	  .value = &since_text },
	{ "sort", 0, "KEY", "By id, health, traffic, errors, drops or congestion",
	  .value = &wanted.sort },
	{ "type", 0, "TYPE,...", "Only links of these types, such as xgmi or pcie",
	  .list = &wanted.types },
	{ "wide", 'w', NULL, "Also lanes, their speed, and drops", .flag = &wide },
	{},
};

/* Gives each part its "growth". A slot has several entries if its board was replaced. */
static void add_growth(const struct view *view, json_object *history)
{
	json_object *entry;

	json_for_each(entry, member(history, "parts")) {
		json_object *part = view_find(view, json_get_string(entry, "subject"));

		if (!part || !json_object_is_type(member(entry, "growth"), json_type_object))
			continue;
		json_object_object_foreach(member(entry, "growth"), name, value)
			add_to_number(object_at(part, "growth"), name,
				      json_object_get_uint64(value));
	}
}

static json_object *measure(const struct view *view, json_object *part, void *history)
{
	json_object *counters = member(part, "counters"), *growth;

	if (!history)
		return plain_row(part, counters);
	growth = object_at(part, "growth");
	/* The history leaves out what did not grow. Where it has nothing at all, that is not 0. */
	if (member(history, "counted_since_usec") &&
	    json_object_is_type(counters, json_type_object)) {
		json_object_object_foreach(counters, name, total)
			if (total)
				add_to_number(growth, name, 0);
	}
	return plain_row(part, growth);
}

static void print_as_json(const struct view *view, const struct list *list, json_object *history)
{
	_cleanup_(json_putp) json_object *object = json_new();
	json_object *row;

	json_add_array(object, list->folded ? "devices" : "links");
	vec_for_each(row, &list->rows)
		json_append(list_at(object, is_link(row) ? "links" : "devices"),
			    json_object_get(list->folded ? row : view_find(view, id_of(row))));
	json_share_keys(object, history, KEYS("since_usec", "counted_since_usec", "unwatched"));
	print_json(object);
}

/* Drops say why a row is in the list. Scripts get the same columns on every node. */
static struct link_columns columns_of(const struct list *list, bool growth)
{
	struct link_columns columns = { wide || growth, wide, congestion_keys(&list->rows) };

	if (common.no_legend)
		columns.congestion = growth || list->folded ? congestion_keys(NULL) : NULL;
	return columns;
}

static void print_device_rows(const struct vec *rows, struct link_columns columns)
{
	_cleanup_(table_freep) struct table *table = table_of(DEVICE_COLUMNS);
	const char *const keys[] = { "transmit_bytes", "receive_bytes", "errors",
				     columns.drops ? "drops" : NULL, NULL };
	json_object *row;

	add_sum_columns(table, keys);
	add_sum_columns(table, columns.congestion);
	vec_for_each(row, rows) {
		add_device_cells(table, row);
		add_sum_cells(table, row, keys);
		add_sum_cells(table, row, columns.congestion);
	}
	if (!common.no_legend)
		table_shrink(table, KEYS("RX", "TX"));
	table_print(table, 0);
}

/*
 * In full where there is room, so that a pipe has the same lines for them on any node. Returns
 * whether the legends still fit the screen.
 */
static bool print_faulty(const struct view *view, const struct list *list, bool growth)
{
	unsigned int lines = list->rows.count + LINES_BESIDE_ROWS + !!list->saturated;
	const char *names = links_by_health(view, &list->faulty);

	if (!list->faulty.count)
		return true;
	if (growth || lines + 2 + list->faulty.count > output_height()) {
		print_paragraph(0, BAD, names);
		return lines + paragraph_height(names) <= output_height();
	}
	putchar('\n');
	print_links(&list->faulty, false);
	return true;
}

static void print_count(const struct list *list)
{
	const char *line = list_count_text(list, wanted.faulty ? "faulty link" : "link");

	if (list->folded && list->excused)
		line = text("%s listed, without %s; see 'gpulinkctl status'.", line,
			    text_count(list->excused, "excused link"));
	else if (list->folded)
		line = text("%s listed. For links, name a device or add --by link.", line);
	else
		line = text("%s listed%s.", line,
			    list->hidden ? text(", and %u more with --all", list->hidden) : "");
	if (list->rows.count)
		putchar('\n');
	print_paragraph(0, PLAIN, line);
}

static const char *legend_text(const struct list *list, struct link_columns columns,
			       json_object *history)
{
	const char *sums = columns.drops ? "bytes, errors, drops" : "bytes, errors";
	u64 since_usec =
		number_of(history, "counted_since_usec") ?: number_of(history, "since_usec");

	for (const char *const *key = columns.congestion; *key; key++)
		sums = text("%s, %s", sums, *key);
	if (history)
		return text("Growth since %s of %s.", moment_text(since_usec), sums);
	return text("%sLifetime totals of %s.", list->folded ? "" : "GB/s is one way. ", sums);
}

/* Without this, an empty list would pass for a quiet node. */
static void print_blind_spots(const struct list *list, json_object *history)
{
	_cleanup_(json_putp) json_object *devices = json_new();
	const char *line = "";
	json_object *gap;
	u64 usec = 0;

	json_for_each(gap, member(history, "unwatched")) {
		if (member(gap, "subject"))
			tally(devices, json_get_string(gap, "subject"));
		else if (has_value(gap, "reason", "before-record"))
			line = "no earlier record";
		else
			usec += number_of(gap, "to_usec") - number_of(gap, "from_usec");
	}
	if (usec)
		line = text_join(line, ", ", text("%s not watched", duration_text(usec)));
	if (json_object_object_length(devices))
		line = text_join(line, ", ",
				 text("%s at times not seen",
				      text_count(json_object_object_length(devices), "device")));
	if (line[0])
		print_paragraph(0, WARN, text("Gaps: %s; see 'gpulinkctl explain'.", line));
	if (list->saturated)
		print_paragraph(0, WARN, saturation_text(list));
}

static void print_list(const struct view *view, struct list *list, json_object *history)
{
	struct link_columns columns = columns_of(list, history);
	bool roomy = true;

	if (list->folded)
		print_device_rows(&list->rows, columns);
	else
		print_link_rows(&list->rows, columns);
	if (common.no_legend)
		return;
	list_forget_shown(list, list->rows.count);
	if (list->folded || wanted.grew)
		roomy = print_faulty(view, list, history);
	if (roomy)
		print_count(list);
	if ((roomy && list->rows.count) || history)
		print_paragraph(0, DIM, legend_text(list, columns, history));
	print_blind_spots(list, history);
}

static int run(char **names)
{
	_cleanup_(json_putp) json_object *history = NULL;
	_cleanup_(view_release) struct view view = {};
	_cleanup_(list_release) struct list list = {};
	u64 since_usec = 0;
	int status =
		list_check_options(&wanted) ?: moment_argument("--since", since_text, &since_usec);

	if (status)
		return status;
	if (wide && wanted.by && gl_streq(wanted.by, "device"))
		return fail_usage("--wide is for links, not for --by device.");
	if (!view_load(&view))
		return client_fail();
	if (since_text || wanted.grew) {
		/* To the daemon, 0 means an hour ago. */
		history = client_explain(since_text ? max(since_usec, 1ULL) : 0, 0, "");
		if (!history)
			return client_fail();
		add_growth(&view, history);
	}
	wanted.all |= common.json && !(wanted.by && gl_streq(wanted.by, "device"));
	wanted.unfolded = wide;
	wanted.measure = measure;
	wanted.context = history;
	status = list_make(&list, &view, names, &wanted);
	if (status)
		return status;
	if (common.json)
		print_as_json(&view, &list, history);
	else
		print_list(&view, &list, history);
	return EXIT_SUCCESS;
}

const struct verb verb_links = {
	.name = "links",
	.alias = "list",
	.operands = "[ID]...",
	.summary = "State, peer, speed, traffic and errors of each link",
	.options = options,
	.max_operands = UINT_MAX,
	.run = run,
};
