// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/sections/rows.h"

#define SUM(key) "new_" key, key

/* Rows are compared by each of the keys in turn, and the higher comes first. */
static const struct order {
	const char *name;
	const char *keys[11];
	bool needs_rates;
} orders[] = {
	{ "id", .keys = {} },
	{ "health", .keys = { "health" } },
	{ "traffic", .keys = { "traffic" } },
	{ "use", .keys = { "share" }, .needs_rates = true },
	{ "errors", .keys = { SUM("errors") } },
	{ "drops", .keys = { SUM("drops") } },
	{ "congestion", .keys = { SUM("timeouts"), SUM("retransmits"), SUM("pauses"), SUM("marks"),
				  SUM("waits") } },
	{ "timeouts", .keys = { SUM("timeouts") } },
	{ "retransmits", .keys = { SUM("retransmits") } },
	{ "pauses", .keys = { SUM("pauses") } },
	{ "marks", .keys = { SUM("marks") } },
	{ "waits", .keys = { SUM("waits") } },
};

static const struct order by_urgency = {
	.keys = { "health", "new_errors", "new_drops", "new_timeouts", "new_retransmits", "share" },
};

int health_rank(json_object *row)
{
	static const char *const words[] = { "unknown",	 "training", "warning", "degraded",
					     "flapping", "critical", "failed",	"lost" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (has_value(row, "health", words[i]))
			return (int)i + 1;
	return 0;
}

static const struct order *order_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		if (gl_streq(orders[i].name, name))
			return &orders[i];
	return NULL;
}

int check_sort_key(const char *name, bool live)
{
	const struct order *order = order_named(name);
	const char *known = "";

	if (order && (live || !order->needs_rates))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		if (live || !orders[i].needs_rates)
			known = text_join(known, ", ", orders[i].name);
	return fail_usage("--sort: '%s' is none of %s.", name, known);
}

static double real_of(json_object *row, const char *key)
{
	return json_object_get_double(member(row, key));
}

static double value_of(json_object *row, const char *key)
{
	if (gl_streq(key, "health"))
		return health_rank(row);
	if (gl_streq(key, "traffic"))
		return real_of(row, "transmit_bytes") + real_of(row, "receive_bytes") +
		       real_of(row, "transmit_bytes_per_second") +
		       real_of(row, "receive_bytes_per_second");
	/* An idle link comes before one whose traffic is not counted. */
	return gl_streq(key, "share") && !member(row, key) ? -1 : real_of(row, key);
}

static bool comes_before(json_object *a, json_object *b, const struct order *order)
{
	for (const char *const *key = order->keys; *key; key++)
		if (value_of(a, *key) != value_of(b, *key))
			return value_of(a, *key) > value_of(b, *key);
	return false;
}

void sort_rows(struct vec *rows, const char *name)
{
	const struct order *order = name ? order_named(name) : &by_urgency;

	for (unsigned int i = 1; order && i < rows->count; i++) {
		json_object *row = rows->items[i];
		unsigned int at = i;

		for (; at && comes_before(row, rows->items[at - 1], order); at--)
			rows->items[at] = rows->items[at - 1];
		rows->items[at] = row;
	}
}
