// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/label.h"
#include "model/verification.h"
#include "verify/private.h"

struct trial *trial_begin(const struct node *node, const struct vec *gpus, s64 asked_ns)
{
	struct trial *trial = new0(struct trial);

	trial->begun_ns = node->time.now_ns;
	trial->begun_sequence = node->record.last_sequence;
	gl_set_string(trial->store_id, node->record.store_id);
	trial->named = json_new();
	scope_choose(trial, node, gpus);
	plan_copies(trial, node);
	check_states(trial, node, false);
	check_freshness(trial, node, asked_ns);
	return trial;
}

void trial_follow(struct trial *trial, const struct node *node)
{
	check_states(trial, node, false);
}

/* Only a part that is blamed fails the trial. */
static void take_doubt(struct trial *trial, const struct outcome *outcome, const char *what)
{
	char why[MESSAGE_SIZE];

	if (outcome->result < RESULT_INCOMPLETE)
		return;
	outcome_sentence(outcome, what, why);
	doubt(&trial->node, "%s", why);
}

static void sum_up(struct trial *trial, const struct node *node, json_object *load)
{
	struct outcome unjudged = trial->node;
	const struct entrant *entrant;
	const struct blame *blame;
	const struct copy *copy;
	char text[MESSAGE_SIZE];

	trial->node = (struct outcome){};
	vec_for_each(blame, &trial->blames)
		if (blame->named)
			outcome_fail(&trial->node, false, blame->why);
	if (!trial->load_done)
		doubt(&trial->node, "%s",
		      load_text(load, "message", text)[0] ? text :
							    "The load did not run to its end");
	take_doubt(trial, &unjudged, "The node");
	free(unjudged.why);

	vec_for_each(entrant, &trial->devices)
		take_doubt(trial, &entrant->outcome, SUBJECT_LABEL(node, entrant->id));
	vec_for_each(copy, &trial->copies)
		take_doubt(trial, &copy->outcome, copy_name(node, copy, text));
	vec_for_each(entrant, &trial->links)
		take_doubt(trial, &entrant->outcome, SUBJECT_LABEL(node, entrant->id));
}

json_object *trial_end(struct trial *trial, struct node *node, json_object *load, s64 asked_ns,
		       bool may_record)
{
	bool abandoned = load_ended(load, "interrupted") || load_ended(load, "not-run");
	json_object *record;
	bool recorded;

	trial->built_in = !json_object_object_get(load, "command");
	trial->load_done = load_ended(load, "done");
	trial->recounted = may_record;
	check_states(trial, node, true);
	scope_check_newcomers(trial, node);
	check_freshness(trial, node, asked_ns);
	check_rates(trial, node);
	check_errors(trial, node);
	if (trial->built_in)
		check_copies(trial, load);
	check_traffic(trial, node);
	if (trial->built_in)
		check_unmeasured(trial, node);
	blame_parts(trial, node);
	sum_up(trial, node, load);

	recorded = may_record && (!abandoned || trial->node.result == RESULT_FAIL);
	if (recorded)
		apply_result(trial, node);
	record = trial_record(trial, node, load, recorded);
	if (recorded)
		verification_add(node, record);
	return record;
}

static void release_entrants(struct vec *entrants)
{
	struct entrant *entrant;

	vec_for_each(entrant, entrants) {
		free(entrant->outcome.why);
		vec_release(&entrant->links);
		vec_release(&entrant->copies);
	}
	vec_free_items(entrants);
}

void trial_free(struct trial *trial)
{
	struct copy *copy;

	if (!trial)
		return;
	release_entrants(&trial->devices);
	release_entrants(&trial->links);
	vec_for_each(copy, &trial->copies)
		free(copy->outcome.why);
	vec_free_items(&trial->copies);
	events_release(&trial->problems);
	events_release(&trial->effects);
	vec_free_items(&trial->blames);
	json_object_put(trial->named);
	free(trial->node.why);
	free(trial);
}
