// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/verbs/verbs.h"

static struct matrix_choice choice;
static bool dot;

static const struct verb_option options[] = {
	{ "matrix", 'm', NULL, "How each pair is connected (the default)",
	  .flag = &choice.connections },
	{ "weight", 0, NULL, "The weight of each pair", .flag = &choice.weights },
	{ "hops", 0, NULL, "The hops between each pair", .flag = &choice.hops },
	{ "bandwidth", 0, NULL, "The bandwidth of each pair", .flag = &choice.bandwidths },
	{ "dot", 0, NULL, "A picture for Graphviz, with faulty links in red", .flag = &dot },
	{},
};

/* A matrix needs the links only to mark a NIC. */
static bool load(struct view *view)
{
	json_object *device;

	if (!view_load_only(view, dot ? EVERYTHING : DEVICES_AND_PATHS))
		return false;
	json_for_each(device, view->devices)
		if (!view->links && has_value(device, "kind", "nic") &&
		    !has_value(device, "health", "ok"))
			return view_load(view);
	return true;
}

static int run(char **operands)
{
	_cleanup_(view_release) struct view view = {};

	if (dot && (common.json || choice.connections || choice.weights || choice.hops ||
		    choice.bandwidths))
		return fail_usage("--dot goes with neither --json nor a matrix.");
	if (!load(&view))
		return client_fail();
	if (dot)
		print_dot(&view);
	else if (common.json)
		print_matrix_json(&view);
	else
		print_matrices(&view, choice);
	return EXIT_SUCCESS;
}

const struct verb verb_topo = {
	.name = "topo",
	.alias = "topology",
	.summary = "The matrix of GPUs and NICs, or a picture of it",
	.options = options,
	.run = run,
};
