// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <unistd.h>

#include "ctl/verbs/verbs.h"

/* Limits for a terminal, so that a failed switch does not scroll the verdict away */
#define PROBLEMS_IN_FULL 3
#define PROBLEMS_IN_BRIEF 5

static bool all;

static const struct verb_option options[] = {
	{ "all", 'a', NULL, "Show every problem in full, also on a terminal", .flag = &all },
	{},
};

static void print_problems(const struct view *view)
{
	_cleanup_(table_freep) struct table *brief = table_of("", "");
	_cleanup_(vec_release) struct vec problems = {};
	unsigned int in_full, left;

	view_sort_problems(view, &problems);
	in_full = all || !isatty(STDOUT_FILENO) ?
			  problems.count :
			  min(problems.count, (unsigned int)PROBLEMS_IN_FULL);
	for (unsigned int i = 0; i < in_full; i++)
		print_problem(problems.items[i]);
	left = problems.count - in_full;
	if (!left)
		return;

	print_heading(text("%s; 'gpulinkctl status --all' shows them in full:",
			   text_count(left, "more problem")));
	for (unsigned int i = in_full; i < problems.count && i < in_full + PROBLEMS_IN_BRIEF; i++) {
		table_add(brief, problem_style(problems.items[i]),
			  problem_title(problems.items[i]));
		table_add(brief, PLAIN,
			  subject_name(json_get_string(problems.items[i], "subject")));
	}
	table_print(brief, 2);
	if (left > PROBLEMS_IN_BRIEF)
		puts("  ...");
}

/* Silences have their own list, with their reasons. */
static void print_excuses(const struct view *view)
{
	_cleanup_(json_putp) json_object *groups = json_new();
	json_object *excuse;

	json_for_each(excuse, member(view->node, "excuses")) {
		const char *key = text("%s; that ends %s", json_get_string(excuse, "summary"),
				       json_get_string(excuse, "ends"));

		if (flag_of(excuse, "hides") && !has_value(excuse, "kind", "silenced"))
			json_append(list_at(groups, key),
				    json_object_get(member(excuse, "subject")));
	}
	if (json_object_object_length(groups))
		print_heading("Excused:");
	json_object_object_foreach(groups, what, subjects) {
		size_t others = length_of(subjects) - 1;
		json_object *first = json_object_array_get_idx(subjects, 0);

		print_item(text("%s%s %s", subject_name(json_object_get_string(first)),
				others ? text(" (+%zu more)", others) : "", what));
	}
}

static int run(char **operands)
{
	_cleanup_(json_putp) json_object *coverage = NULL;
	_cleanup_(view_release) struct view view = {};

	if (operands[0])
		return verb_show.run(operands);
	if (view_load(&view))
		coverage = client_coverage();
	if (!coverage)
		return client_fail();
	if (common.json) {
		json_share(view.node, "coverage", coverage);
		json_add(view.node, "acs_redirects", list_acs_redirects(&view));
		print_json(view.node);
		return EXIT_SUCCESS;
	}

	print_summary(&view);
	print_problems(&view);
	if (length_of(member(view.node, "silences")))
		print_heading("Silenced:");
	print_silences(member(view.node, "silences"));
	print_excuses(&view);
	print_acs_redirects(&view);
	print_unseen(&view, coverage, "");
	return EXIT_SUCCESS;
}

const struct verb verb_status = {
	.name = "status",
	.operands = "[ID]",
	.summary = "The verdict, open problems, and what cannot be seen",
	.options = options,
	.max_operands = 1,
	.run = run,
};
