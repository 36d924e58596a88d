// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The verbs that change something in the daemon. */
#include <ctype.h>
#include <limits.h>

#include "ctl/client/client.h"
#include "ctl/verbs/operations.h"
#include "ctl/client/resolve.h"
#include "ctl/sections/sections.h"
#include "ctl/verbs/silence-mistakes.h"
#include "ctl/args/times.h"
#include "ctl/args/verb.h"

/* NULL after an error. An empty name is more likely an unset variable than meant for the node. */
static const char *load_subject(struct view *view, const char *name)
{
	json_object *found;

	if (!view_load(view)) {
		client_fail();
		return NULL;
	}
	if (!name || gl_streq(name, "node"))
		return "";
	found = view_require(view, name);
	return found ? text("%s", id_of(found)) : NULL;
}

static bool is_open(const struct view *view, json_object *problem)
{
	json_object *other;

	json_for_each(other, view->problems)
		if (number_of(other, "id") == number_of(problem, "id"))
			return true;
	return false;
}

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
	const char *subject = load_subject(&before, name);
	json_object *problem;

	if (!subject)
		return EXIT_FAILURE;
	if (client_call(method, NULL, "s", subject) < 0 || !view_load(&after))
		return client_fail_change();
	json_for_each(problem, before.problems)
		if (!is_open(&after, problem))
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
		"ack closes only flapping and errors. Any other fault needs a repair, "
		"'gpulinkctl silence' or 'gpulinkctl baseline accept'.");
}

const struct verb verb_ack = {
	.name = "ack",
	.alias = "acknowledge",
	.operands = "[ID]",
	.summary = "Close problems of flapping and errors, and count afresh",
	.max_operands = 1,
	.run = acknowledge,
};

static const char *duration, *reason;
static bool lift;

static int list_silences(void)
{
	_cleanup_(view_release) struct view view = {};
	_cleanup_(json_putp) json_object *object = json_new();

	if (!view_load(&view))
		return client_fail();
	json_share(object, "silences", member(view.node, "silences"));
	if (common.json)
		print_json(object);
	else if (!length_of(member(object, "silences")))
		puts("Nothing is silenced.");
	else
		print_silences(member(object, "silences"));
	return EXIT_SUCCESS;
}

static json_object *find_silence(const struct view *view, const char *subject)
{
	json_object *silence;

	json_for_each(silence, member(view->node, "silences"))
		if (has_value(silence, "subject", subject))
			return silence;
	return NULL;
}

static int set_silence(const char *name, u64 usec, const char *why)
{
	_cleanup_(view_release) struct view before = {}, after = {};
	_cleanup_(json_putp) json_object *object = json_new();
	const char *subject = load_subject(&before, name), *outcome;
	u64 until_usec;

	if (!subject)
		return EXIT_FAILURE;
	if (client_call("Silence", NULL, "sts", subject, (uint64_t)usec, why) < 0 ||
	    !view_load(&after))
		return client_fail_change();
	until_usec = number_of(find_silence(&after, subject), "until_usec");

	if (common.json) {
		json_add_string(object, "subject", subject);
		json_add_number(object, "until_usec", until_usec);
		json_share(object, "health", member(after.node, "health"));
		json_share(object, "silences", member(after.node, "silences"));
		print_json(object);
		return EXIT_SUCCESS;
	}
	if (usec)
		outcome = text("Silenced %s for %s, until %s.", subject_name(subject),
			       duration_text(usec),
			       moment_text(until_usec ?: now_usec(CLOCK_REALTIME)));
	else if (find_silence(&before, subject))
		outcome = text("Lifted the silence of %s.", subject_name(subject));
	else
		outcome = text("There was no silence of %s; 'gpulinkctl silence' lists them.",
			       subject_name(subject));
	print_paragraph(
		0, PLAIN,
		text("%s The health is %s.", outcome, json_get_string(after.node, "health")));
	return EXIT_SUCCESS;
}

/* What starts with a digit and has neither a colon nor a dash is no address and no UUID. */
static bool is_id(const char *word, const char *next)
{
	u64 usec;

	if (duration_parse(word, &usec))
		return false;
	return !isdigit((unsigned char)word[0]) || strpbrk(word, ":-") || lift ||
	       (next && duration_parse(next, &usec));
}

/* @index is the duration, if it stood where an id can. */
static int refuse_hidden_subject(const char *index, char **words)
{
	_cleanup_(view_release) struct view view = {};

	if (!view_load(&view))
		return client_fail();
	return refuse_id_in_reason(&view, duration, words) ?:
							     refuse_index_as_duration(&view, index);
}

static int silence(char **operands)
{
	const char *name = NULL, *index = "", *why = reason ?: "";
	u64 usec = 0;
	int status;

	if (!operands[0] && !duration && !reason && !lift)
		return list_silences();
	if (operands[0] && (duration || is_id(operands[0], operands[1])))
		name = *operands++;
	if (!duration && operands[0])
		index = duration = *operands++;
	for (char **word = operands; *word; word++)
		why = text_join(why, " ", *word);

	if (lift && duration)
		return fail_usage("--lift takes no duration.");
	if (!lift && !duration)
		return fail_usage(
			"A silence needs a duration and a reason: silence ID 2h new cable");
	if (duration && !duration_parse(duration, &usec))
		return duration_argument("silence", duration, &usec);
	status = refuse_duration_in_reason(duration, operands);
	if (status)
		return status;
	if (usec > MAX_SILENCE_USEC)
		return fail_usage("A silence lasts 366 days at most.");
	if (usec && !why[0])
		return fail_usage("A silence needs a reason, for whoever finds it.");
	if (!name && duration && why[0])
		status = refuse_hidden_subject(index, operands);
	return status ?: set_silence(name, usec, why);
}

static const struct verb_option silence_options[] = {
	{ "for", 0, "DURATION", "In place of the argument", .value = &duration },
	{ "duration", 0, "DURATION", .value = &duration },
	{ "reason", 0, "TEXT", "In place of the argument", .value = &reason },
	{ "lift", 0, NULL, "The same as unsilence", .flag = &lift },
	{},
};

const struct verb verb_silence = {
	.name = "silence",
	.alias = "silences",
	.operands = "[[ID] DURATION REASON]",
	.summary = "Keep ID out of the health for a while, or list silences",
	.options = silence_options,
	.max_operands = UINT_MAX,
	.run = silence,
};

static int unsilence(char **operands)
{
	return set_silence(operands[0], 0, "");
}

const struct verb verb_unsilence = {
	.name = "unsilence",
	.operands = "[ID]",
	.summary = "Lift a silence",
	.max_operands = 1,
	.run = unsilence,
};

static int print_outcome(const char *key, bool value, u64 until_usec, const char *sentence)
{
	_cleanup_(json_putp) json_object *object = json_new();

	json_add_bool(object, key, value);
	json_add_known_number(object, "until_usec", until_usec);
	if (common.json)
		print_json(object);
	else
		print_paragraph(0, PLAIN, sentence);
	return EXIT_SUCCESS;
}

static int release(char **operands)
{
	u64 usec = 0, until_usec;
	int status = duration_argument("release", operands[0] ?: duration ?: "10min", &usec);

	if (status)
		return status;
	if (operands[0] && duration)
		return fail_usage("The duration is given twice.");
	if (usec > MAX_RELEASE_USEC)
		return fail_usage("A release lasts a day at most.");
	/* So that a daemon that hangs is found out as soon as by any other verb */
	if (!client_get_string("Health"))
		return client_fail();
	if (!common.timeout)
		client_timeout_usec = RELEASE_TIMEOUT_USEC + 2 * USEC_PER_SEC;
	until_usec = now_usec(CLOCK_REALTIME) + usec;
	if (client_call("Release", NULL, "t", (uint64_t)usec) < 0)
		return client_fail_change();
	return print_outcome(
		"released", true, until_usec,
		text("NVML is closed. NVLinks are not watched until %s, or 'gpulinkctl resume'.",
		     moment_relative_text(until_usec)));
}

static const struct verb_option release_options[] = {
	{ "for", 0, "DURATION", "In place of the argument", .value = &duration },
	{ "duration", 0, "DURATION", .value = &duration },
	{},
};

const struct verb verb_release = {
	.name = "release",
	.operands = "[DURATION]",
	.summary = "Let go of NVML, as for a reset (10min)",
	.options = release_options,
	.max_operands = 1,
	.run = release,
};

static int resume(char **operands)
{
	if (client_call("Resume", NULL, "") < 0)
		return client_fail_change();
	return print_outcome("released", false, 0,
			     "NVML is no longer released. NVLinks are watched again.");
}

const struct verb verb_resume = {
	.name = "resume",
	.summary = "End a release",
	.run = resume,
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
