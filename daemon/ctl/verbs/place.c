// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/verbs/verbs.h"
#include "ctl/fabrics/fabrics.h"

static bool only_uuids, only_addresses, only_variables;
static struct vec among;

static const struct verb_option options[] = {
	{ "among", 0, "ID,...", "Choose only from these GPUs", .list = &among },
	{ "uuids", 0, NULL, "Print only the UUIDs, joined by commas", .flag = &only_uuids },
	{ "uuid", .flag = &only_uuids },
	{ "addresses", 0, NULL, "Print only the PCI addresses, joined by commas",
	  .flag = &only_addresses },
	{ "env", 0, NULL, "Print only VARIABLE=UUIDS, for env(1) or export",
	  .flag = &only_variables },
	{},
};

static const char *variable_of(json_object *gpu)
{
	for (const struct fabric_ctl *const *fabric = fabric_ctls; *fabric; fabric++)
		if ((*fabric)->vendor && (*fabric)->vendor == number_of(gpu, "vendor"))
			return (*fabric)->visible_devices;
	return NULL;
}

/* A UUID comes from firmware, and may end up in a shell. */
static bool has_usable_uuid(json_object *gpu)
{
	const char *uuid = json_get_string(gpu, "uuid");

	return uuid[0] && !uuid[strspn(uuid, "GPU-0123456789abcdefABCDEF")];
}

/* The first that cannot be named to a runtime, or NULL. */
static json_object *find_nameless(const struct vec *gpus)
{
	json_object *gpu;

	vec_for_each(gpu, gpus)
		if (!has_usable_uuid(gpu) || !variable_of(gpu))
			return gpu;
	return NULL;
}

static json_object *variables_of(const struct vec *gpus)
{
	json_object *variables = json_new(), *gpu;

	if (find_nameless(gpus))
		return variables;
	vec_for_each(gpu, gpus)
		json_add_string(variables, variable_of(gpu),
				text_join(json_get_string(variables, variable_of(gpu)), ",",
					  json_get_string(gpu, "uuid")));
	return variables;
}

/* A fault between a chosen GPU and one that is not does the job no harm. */
static bool lies_within(const struct view *view, json_object *gpus, json_object *problem)
{
	bool any = false;
	json_object *device;

	json_for_each(device, view->devices) {
		bool chosen = json_find(gpus, "id", id_of(device));

		if (!is_gpu(device) || !event_concerns(problem, id_of(device)))
			continue;
		if (!chosen && !member(member(problem, "details"), "gpus"))
			return false;
		any |= chosen;
	}
	return any;
}

static void print_joined(const struct vec *gpus, const char *key)
{
	const char *line = "";
	json_object *gpu;

	vec_for_each(gpu, gpus)
		line = text_join(line, ",", json_get_string(gpu, key));
	puts(text_clean(line));
}

static void print_table(const struct view *view, const struct vec *gpus)
{
	_cleanup_(table_freep) struct table *table = table_of("GPU", "ADDRESS", "NUMA", "UUID");
	json_object *gpu;

	vec_for_each(gpu, gpus) {
		table_add(table, PLAIN, view_label(view, gpu));
		table_add(table, PLAIN, id_of(gpu));
		table_add(table, PLAIN, string_or(gpu, "numa_node", "-"));
		table_add(table, PLAIN, string_or(gpu, "uuid", "-"));
	}
	table_print(table, 0);
}

static void print_as_json(const struct vec *gpus, const struct vec *problems)
{
	_cleanup_(json_putp) json_object *object = json_new();
	json_object *ids = json_add_array(object, "devices"), *gpu;
	json_object *uuids = json_add_array(object, "uuids");

	vec_for_each(gpu, gpus) {
		json_append(ids, json_object_get(member(gpu, "id")));
		json_object_array_add(uuids, json_object_get(member(gpu, "uuid")));
	}
	json_add(object, "environment", variables_of(gpus));
	json_add(object, "problems", json_array_of(problems));
	print_json(object);
}

static int print_choice(const struct view *view, const struct vec *gpus)
{
	_cleanup_(json_putp) json_object *variables = variables_of(gpus);
	_cleanup_(json_putp) json_object *chosen = json_array_of(gpus);
	_cleanup_(vec_release) struct vec all = {}, problems = {};
	json_object *problem;

	view_sort_problems(view, &all);
	vec_for_each(problem, &all)
		if (lies_within(view, chosen, problem))
			vec_append(&problems, problem);
	if (common.json) {
		print_as_json(gpus, &problems);
		return EXIT_SUCCESS;
	}
	if ((only_uuids || only_variables) && find_nameless(gpus))
		return fail("%s has no UUID for CUDA or ROCm; try --addresses.",
			    id_of(find_nameless(gpus)));

	if (only_uuids || only_addresses) {
		print_joined(gpus, only_uuids ? "uuid" : "id");
	} else {
		if (!only_variables)
			print_table(view, gpus);
		json_object_object_foreach(variables, name, value)
			if (only_variables || !common.no_legend)
				printf("%s%s=%s\n", only_variables ? "" : "\n", name,
				       json_object_get_string(value));
	}
	if (problems.count)
		fail("The choice has %s: %s %s%s", text_count(problems.count, "problem"),
		     json_get_string(problems.items[0], "kind"),
		     json_get_string(problems.items[0], "subject"),
		     problems.count > 1 ? ", ..." : "");
	return EXIT_SUCCESS;
}

static int run(char **operands)
{
	_cleanup_(vec_release) struct vec candidates = {}, gpus = {};
	_cleanup_(view_release) struct view view = {};
	u64 count = 0;
	int status = number_argument("place", operands[0], &count);
	const char *name;
	char **ids;

	if (status)
		return status;
	if (!count)
		return fail_usage("place needs at least one GPU.");
	if (only_uuids + only_addresses + only_variables + common.json > 1)
		return fail_usage("Give only one of --uuids, --addresses, --env and --json.");
	if (!view_load(&view))
		return client_fail();
	vec_for_each(name, &among) {
		json_object *device = view_require(&view, name);

		if (!device)
			return EXIT_FAILURE;
		vec_append(&candidates, text("%s", id_of(device)));
	}
	vec_append(&candidates, NULL);

	ids = client_place(count, (char **)candidates.items);
	if (!ids)
		return client_fail();
	for (; *ids; ids++) {
		if (!view_find(&view, *ids))
			return fail("The node's GPUs have just changed; try again.");
		vec_append(&gpus, view_find(&view, *ids));
	}
	return print_choice(&view, &gpus);
}

const struct verb verb_place = {
	.name = "place",
	.operands = "N",
	.summary = "The N GPUs with the best interconnect right now",
	.options = options,
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
