// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The verbs that change something in the daemon. */
#include "ctl/verbs/verbs.h"

static void print_briefly(const char *label, enum style style, const struct vec *problems)
{
	json_object *problem;

	vec_for_each(problem, problems)
		print_field(10, label, style,
			    text_join(json_get_string(problem, "kind"), " ",
				      json_get_string(problem, "subject")));
}

int close_problems(const char *method, const char *name, const char *done, const char *hint)
{
	_cleanup_(view_release) struct view before = {}, after = {};
	_cleanup_(vec_release) struct vec closed = {}, open = {};
	_cleanup_(json_putp) json_object *object = json_new();
	const char *subject = view_load_id(&before, name);
	json_object *problem;

	if (!subject)
		return EXIT_FAILURE;
	if (client_call(method, NULL, "s", subject) < 0 || !view_load(&after))
		return client_fail_change();
	json_for_each(problem, before.problems)
		if (!json_find(after.problems, "id", id_of(problem)))
			vec_append(&closed, problem);
	json_for_each(problem, after.problems)
		if (event_concerns(problem, subject))
			vec_append(&open, problem);

	if (common.json) {
		json_add_string(object, "subject", subject);
		json_share(object, "health", member(after.node, "health"));
		json_add(object, "closed", json_array_of(&closed));
		json_add(object, "open", json_array_of(&open));
		print_json(object);
		return EXIT_SUCCESS;
	}
	print_paragraph(0, PLAIN,
			text("%s %s, which closed %s. The health is %s.", done,
			     subject_name(subject), text_count(closed.count, "problem"),
			     json_get_string(after.node, "health")));
	print_briefly("Closed", PLAIN, &closed);
	print_briefly("Still open", WARN, &open);
	if (open.count)
		print_paragraph(0, PLAIN, hint);
	return EXIT_SUCCESS;
}

static int acknowledge(char **operands)
{
	return close_problems(
		"Acknowledge", operands[0], "Acknowledged",
		"ack closes only flapping, errors, repeated outages and verify-failed. Any other "
		"fault needs a repair, "
		"'gpulinkctl silence' or 'gpulinkctl baseline accept'.");
}

const struct verb verb_ack = {
	.name = "ack",
	.alias = "acknowledge",
	.operands = "[ID]",
	.summary =
		"Close problems of flapping, errors, repeated outages and verify-failed, and count afresh",
	.max_operands = 1,
	.run = acknowledge,
};

static int reload(char **operands)
{
	if (client_call("Reload", NULL, "") < 0)
		return client_fail_change();
	return print_outcome("reloaded", true, 0, "gpulinkd has read its configuration again.");
}

const struct verb verb_reload = {
	.name = "reload",
	.summary = "Have gpulinkd read its configuration again",
	.run = reload,
};
