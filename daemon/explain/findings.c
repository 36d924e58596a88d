// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A finding for each incident that was open in a window. The recorder's notes have the problems'
 * lengths and costs. The events add those that closed at once, or before the history began.
 */
#include "explain/explain.h"

#define MAX_FINDINGS 200

struct problem {
	u64 sequence, incident;
	enum health severity;
	u64 raised_usec, from_usec, to_usec;
	const char *kind, *subject, *message, *action, *cost;
};

struct finding {
	const struct problem *root; /* the first of the worst */
	u64 from_usec, to_usec;
	struct vec problems;
};

static u64 number_at(json_object *object, const char *key)
{
	return json_object_get_uint64(json_object_object_get(object, key));
}

/* Not by its number, which a merge of the store changes. A merge also joins two that overlap. */
static struct problem *find_problem(const struct vec *problems, const struct problem *like)
{
	struct problem *problem;

	return vec_find(
		problem, problems,
		(problem->raised_usec == like->raised_usec ||
		 (problem->from_usec < like->to_usec && like->from_usec < problem->to_usec)) &&
			gl_streq(problem->subject, like->subject) &&
			gl_streq(problem->kind, like->kind));
}

/* Returns the same problem if it is known already. */
static struct problem *add_problem(struct vec *problems, const struct problem *new)
{
	struct problem *problem = find_problem(problems, new);

	if (!problem) {
		problem = memcpy(new0(struct problem), new, sizeof(*new));
		vec_append(problems, problem);
	}
	problem->from_usec = min(problem->from_usec, new->from_usec);
	return problem;
}

/* The problems of a storm repeat a few texts, so each is kept once. */
static const char *keep_text(struct vec *texts, json_object *details, const char *key)
{
	const char *wanted = json_get_string(details, key);
	char *text = vec_find(text, texts, gl_streq(text, wanted));

	if (!text)
		vec_append(texts, text = must(strdup(wanted)));
	return text;
}

static void add_noted(struct vec *problems, const struct note *note, struct vec *texts)
{
	_cleanup_(json_putp) json_object *details = json_tokener_parse(note->details);
	bool critical =
		gl_streq(json_get_string(details, "severity"), health_name(HEALTH_CRITICAL));
	const struct problem noted = {
		.sequence = number_at(details, "sequence"),
		.incident = number_at(details, "incident"),
		.severity = critical ? HEALTH_CRITICAL : HEALTH_WARNING,
		.raised_usec = number_at(details, "raised_usec"),
		.from_usec = note->usec,
		.to_usec = note->until_usec,
		.kind = keep_text(texts, details, "kind"),
		.subject = note->subject,
		.message = note->message,
		.action = keep_text(texts, details, "action"),
		.cost = keep_text(texts, details, "cost"),
	};

	add_problem(problems, &noted);
}

/* Each open problem has a note. So one without has closed, at the end of the window or later. */
static void add_raised(struct vec *problems, const struct event *fault,
		       const struct history_query *query)
{
	const struct event *event;
	const struct event *end = vec_find(event, &query->events, event->closes == fault->sequence);
	const struct problem raised = {
		.sequence = fault->sequence,
		.incident = fault->incident,
		.severity = event_severity(fault),
		.raised_usec = fault->usec,
		.from_usec = fault->usec,
		.to_usec = end ? end->usec : query->window.all.to_usec,
		.kind = event_kind_name(fault),
		.subject = fault->subject,
		.message = fault->message,
		.action = event_text(fault, "action"),
		.cost = "",
	};
	struct problem *problem = add_problem(problems, &raised);

	problem->sequence = raised.sequence;
	problem->incident = raised.incident;
}

static int compare_problems(const void *first, const void *second)
{
	const struct problem *a = *(void *const *)first, *b = *(void *const *)second;

	if (a->incident != b->incident)
		return a->incident < b->incident ? -1 : 1;
	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static int compare_findings(const void *first, const void *second)
{
	const struct finding *a = *(void *const *)first, *b = *(void *const *)second;

	return (int)b->root->severity - (int)a->root->severity ?:
								 compare_problems(&a->root, &b->root);
}

static void fold(struct vec *problems, struct vec *findings)
{
	struct finding *finding = NULL;
	struct problem *problem;

	vec_sort(problems, compare_problems);
	vec_for_each(problem, problems) {
		if (!finding || !problem->incident ||
		    problem->incident != finding->root->incident) {
			finding = new0(struct finding);
			*finding = (struct finding){ .root = problem,
						     .from_usec = problem->from_usec };
			vec_append(findings, finding);
		}
		if (problem->severity > finding->root->severity)
			finding->root = problem;
		finding->from_usec = min(finding->from_usec, problem->from_usec);
		finding->to_usec = max(finding->to_usec, problem->to_usec);
		vec_append(&finding->problems, problem);
	}
	vec_sort(findings, compare_findings);
}

static json_object *describe_finding(const struct finding *finding)
{
	const struct problem *root = finding->root, *problem;
	json_object *object = json_new(), *ids;

	json_add_number(object, "id", root->incident ?: root->sequence);
	json_add_string(object, "subject", root->subject);
	json_add_string(object, "severity", health_name(root->severity));
	json_add_string(object, "summary", root->message);
	json_add_string(object, "action", root->action);
	json_add_known_string(object, "cost", root->cost);
	json_add_number(object, "from_usec", finding->from_usec);
	if (finding->to_usec != UNTIL_FURTHER_NOTICE)
		json_add_number(object, "to_usec", finding->to_usec);
	ids = json_add_array(object, "problems");
	vec_for_each(problem, &finding->problems)
		json_append(ids, json_object_new_uint64(problem->sequence));
	return object;
}

void explain_findings(json_object *object, const struct history_query *query,
		      struct database *database)
{
	_cleanup_(vec_free_items) struct vec problems = {}, findings = {}, texts = {};
	_cleanup_(notes_release) struct vec notes = {};
	json_object *array = json_add_array(object, "findings");
	const struct event *event;
	struct finding *finding;

	window_read_notes(database, &query->window, "kind = '" NOTE_PROBLEM "'", &notes);
	/* A problem may have several notes, of which the last has its number and its end. */
	for (unsigned int i = notes.count; i--;)
		add_noted(&problems, notes.items[i], &texts);
	vec_for_each(event, &query->events)
		if (event_is_fault(event) && window_stretch_of_event(&query->window, event) >= 0)
			add_raised(&problems, event, query);

	fold(&problems, &findings);
	vec_for_each(finding, &findings) {
		if (json_object_array_length(array) < MAX_FINDINGS)
			json_append(array, flatten(describe_finding(finding)));
		vec_release(&finding->problems);
	}
	json_add_known_number(object, "findings_omitted",
			      findings.count - json_object_array_length(array));
}
