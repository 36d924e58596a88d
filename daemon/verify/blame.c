// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Names the parts that made a trial fail: causes first, so that their effects add no names. */
#include "model/label.h"
#include "verify/private.h"

static struct blame *find_named(const struct trial *trial, const char *subject)
{
	json_object *index = json_object_object_get(trial->named, subject);

	return index ? trial->blames.items[json_object_get_int(index)] : NULL;
}

static struct blame *blame_new(struct trial *trial, const char *subject, const char *reason,
			       bool critical)
{
	struct blame *blame = new0(struct blame), *earlier = find_named(trial, subject);

	gl_set_string(blame->subject, subject);
	gl_set_string(blame->reason, reason);
	blame->critical = critical;
	blame->named = !earlier || critical > earlier->critical;
	if (earlier)
		earlier->named = !blame->named;
	if (blame->named)
		json_add_number(trial->named, subject, trial->blames.count);
	vec_append(&trial->blames, blame);
	return blame;
}

static void blame_outcome(struct trial *trial, const struct node *node, const char *subject,
			  const char *what, const struct outcome *outcome)
{
	struct blame *blame =
		blame_new(trial, subject, disproof_code(outcome->disproof), outcome->critical);

	outcome_sentence(outcome, what, blame->why);
	blame->latches = true;
	blame->disproof = outcome->disproof;
	scope_fail_subject(trial, node, subject, blame->critical, blame->why);
}

/* Whether @subject is blamed for something at least as bad as @outcome. */
static bool answers_for(const struct trial *trial, const char *subject,
			const struct outcome *outcome)
{
	const struct blame *blame = find_named(trial, subject);

	return blame && blame->critical >= outcome->critical;
}

static void blame_problem(struct trial *trial, const struct node *node, const struct event *problem)
{
	bool critical = event_severity(problem) == HEALTH_CRITICAL;
	bool ended = !problem_find(node, problem->kind, problem->subject);
	struct blame *blame;

	/* Nothing can be held against the node as a whole, so a failure would leave no trace. */
	if (ended && !problem->subject[0]) {
		doubt(&trial->node, "It had a problem during the load: %s", problem->message);
		return;
	}
	blame = blame_new(trial, problem->subject, problem->reason, critical);
	gl_set_string(blame->why, problem->message);
	blame->latches = ended;
	if (critical)
		blame->disproof = DISPROOF_DROPPED;
	else
		blame->disproof =
			problem->kind == FAULT_LINK_DEGRADED ? DISPROOF_SLOW : DISPROOF_ERRORS;
}

static void blame_link(struct trial *trial, const struct node *node, const struct link *link,
		       const struct outcome *outcome)
{
	const struct device *peer = link_peer(link);
	char what[LABEL_SIZE + sizeof("Link ")];

	if (answers_for(trial, link->owner->id, outcome) ||
	    answers_for(trial, link->record.device, outcome) ||
	    (peer && answers_for(trial, peer->record.id, outcome)))
		return;
	snprintf(what, sizeof(what), "Link %s", LINK_LABEL(link));
	blame_outcome(trial, node, link->owner->id, what, outcome);
}

/* Whether a link that the copy uses at the GPU @id has failed in a way that explains it. */
static bool has_failed_link(const struct trial *trial, const struct node *node,
			    const struct copy *copy, const char *id)
{
	const struct entrant *gpu = entrant_find(&trial->devices, id), *entrant;

	if (!gpu)
		return false;
	vec_for_each(entrant, &gpu->links) {
		const struct link *link = entrant->outcome.result == RESULT_FAIL ?
						  node_find_link(node, entrant->id) :
						  NULL;

		if (link && copy_crosses(copy, link) &&
		    (!copy->outcome.critical || link->health == LINK_FAILED ||
		     answers_for(trial, link->owner->id, &copy->outcome)))
			return true;
	}
	return answers_for(trial, id, &copy->outcome);
}

static bool is_explained(const struct trial *trial, const struct node *node,
			 const struct copy *copy)
{
	const struct blame *blame;

	if (copy->route == ROUTE_FORWARDED &&
	    vec_find(blame, &trial->blames, blame->critical >= copy->outcome.critical))
		return true;
	return has_failed_link(trial, node, copy, copy->from) ||
	       has_failed_link(trial, node, copy, copy->to);
}

/* The GPU is to blame if it has several peers, and every copy to them or from them fails alike. */
static bool fails_with_all(const struct trial *trial, const struct copy *copy, bool sends)
{
	const char *id = sends ? copy->from : copy->to;
	const struct entrant *gpu = entrant_find(&trial->devices, id);
	const struct copy *other;
	unsigned int count = 0;

	vec_for_each(other, &gpu->copies) {
		if (!gl_streq(sends ? other->from : other->to, id) ||
		    copy_has_own_links(other) != copy_has_own_links(copy) ||
		    other->route == ROUTE_HOST || other->outcome.result == RESULT_SKIPPED)
			continue;
		if (!other->outcome.disproved || other->outcome.disproof != copy->outcome.disproof)
			return false;
		count++;
	}
	return count > 1;
}

static const char *gpu_to_blame(const struct trial *trial, const struct copy *copy)
{
	if (copy->route == ROUTE_HOST)
		return copy->from[0] ? copy->from : copy->to;
	if (fails_with_all(trial, copy, true))
		return copy->from;
	return fails_with_all(trial, copy, false) ? copy->to : NULL;
}

/* The pair's link if it has exactly one, or else the pair. */
static const char *pair_to_blame(const struct node *node, const struct copy *copy)
{
	const struct path *path = node_find_pair(node, copy->from, copy->to);
	const struct link *link;

	if (!path)
		return copy->from;
	if (copy->route != ROUTE_DIRECT || copy->outcome.disproof == DISPROOF_NO_PEER_ACCESS ||
	    vec_count(link, &path->ends[0]->links, link->peer == path->ends[1]) != 1)
		return path->id;
	return vec_find(link, &path->ends[0]->links, link->peer == path->ends[1])->owner->id;
}

static void blame_copy(struct trial *trial, const struct node *node, const struct copy *copy,
		       const char *subject)
{
	char what[MESSAGE_SIZE];
	size_t length;

	if (!subject || answers_for(trial, subject, &copy->outcome) ||
	    is_explained(trial, node, copy))
		return;
	length = strlen(copy_name(node, copy, what));
	if (node_find_link(node, subject))
		snprintf(what + length, sizeof(what) - length, " over %s", subject);
	blame_outcome(trial, node, subject, what, &copy->outcome);
}

static void blame_copies(struct trial *trial, const struct node *node)
{
	const struct copy *copy;

	vec_for_each(copy, &trial->copies)
		if (copy->outcome.disproved && copy->route != ROUTE_FORWARDED)
			blame_copy(trial, node, copy, gpu_to_blame(trial, copy));
	vec_for_each(copy, &trial->copies)
		if (copy->outcome.disproved && copy->route != ROUTE_FORWARDED)
			blame_copy(trial, node, copy, pair_to_blame(node, copy));
	vec_for_each(copy, &trial->copies)
		if (copy->outcome.disproved && copy->route == ROUTE_FORWARDED)
			blame_copy(trial, node, copy, pair_to_blame(node, copy));
}

void blame_parts(struct trial *trial, const struct node *node)
{
	const struct entrant *entrant;
	const struct event *problem;
	/* The judge has named the cause of the links that went down with it. */
	bool drops_explained =
		vec_find(problem, &trial->problems, event_severity(problem) == HEALTH_CRITICAL);

	vec_for_each(problem, &trial->problems)
		blame_problem(trial, node, problem);
	vec_for_each(entrant, &trial->links) {
		const struct link *link = node_find_link(node, entrant->id);

		if (link && entrant->outcome.disproved &&
		    !(drops_explained && entrant->outcome.disproof == DISPROOF_DROPPED))
			blame_link(trial, node, link, &entrant->outcome);
	}
	vec_for_each(entrant, &trial->devices)
		if (entrant->outcome.disproved &&
		    !answers_for(trial, entrant->id, &entrant->outcome))
			blame_outcome(trial, node, entrant->id, SUBJECT_LABEL(node, entrant->id),
				      &entrant->outcome);
	blame_copies(trial, node);
}
