// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/verbs/verbs.h"

static int run(char **operands)
{
	_cleanup_(json_putp) json_object *history = NULL, *coverage = NULL;
	_cleanup_(vec_release) struct vec links = {}, problems = {};
	_cleanup_(view_release) struct view view = {};
	json_object *object, *problem;

	if (!view_load_subject(&view, operands[0], &object))
		return EXIT_FAILURE;
	history = is_device(object) || is_link(object) ? client_history(id_of(object)) :
							 must(json_object_new_array());
	coverage = history ? client_coverage() : NULL;
	if (!coverage)
		return client_fail();
	json_for_each(problem, view.problems)
		if (event_concerns(problem, id_of(object)))
			vec_append(&problems, problem);

	if (common.json) {
		json_add(object, "problems", json_array_of(&problems));
		json_share(object, "history", history);
		print_json(object);
		return EXIT_SUCCESS;
	}
	print_object(&view, object);
	if (!is_link(object))
		select_links(&view, operands, &(struct vec){}, &links);
	if (links.count)
		putchar('\n');
	print_links(&links, false);
	vec_for_each(problem, &problems)
		print_problem(problem);
	print_history(history);
	print_unseen(&view, coverage, id_of(object));
	return EXIT_SUCCESS;
}

const struct verb verb_show = {
	.name = "show",
	.operands = "ID",
	.summary = "One device, link or path in full",
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
