// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>

#include "ctl/verbs/verbs.h"

static bool all, faulty, wide_wanted;
static struct vec wanted_types;

static const struct verb_option options[] = {
	{ "all", 'a', NULL, "Also unused ports, switches' ends, and NICs that serve no GPU",
	  .flag = &all },
	{ "faulty", 0, NULL, "Only links that are neither ok nor unused", .flag = &faulty },
	{ "failed", .flag = &faulty },
	{ "type", 0, "TYPE,...", "Only links of these types, such as xgmi or pcie",
	  .list = &wanted_types },
	{ "wide", 'w', NULL, "Also lanes, their speed, and drops", .flag = &wide_wanted },
	{},
};

static int list(char **names)
{
	_cleanup_(vec_release) struct vec links = {}, shown = {};
	_cleanup_(view_release) struct view view = {};
	unsigned int hidden = 0;
	json_object *link;
	int status = view_load(&view) ? select_links(&view, names, &wanted_types, &links) :
					client_fail();

	if (status)
		return status;
	vec_for_each(link, &links) {
		if (faulty && !link_is_faulty(link))
			continue;
		if (all || common.json || names[0] || link_is_relevant(&view, link))
			vec_append(&shown, link);
		else
			hidden++;
	}
	if (common.json)
		return print_json_list("links", &shown);

	print_links(&shown, wide_wanted);
	if (common.no_legend)
		return EXIT_SUCCESS;
	printf("%s%s listed%s.\n", shown.count ? "\n" : "",
	       text_count(shown.count, faulty ? "faulty link" : "link"),
	       hidden ? text(", and %u more with --all", hidden) : "");
	if (shown.count)
		print_paragraph(0, DIM,
				"GB/s is one way. TX and RX (bytes) and ERR are lifetime totals.");
	return EXIT_SUCCESS;
}

const struct verb verb_links = {
	.name = "links",
	.alias = "list",
	.operands = "[ID]...",
	.summary = "State, peer, speed, traffic and errors of each link",
	.options = options,
	.max_operands = UINT_MAX,
	.run = list,
};
