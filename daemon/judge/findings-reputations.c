// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A problem that needs proof names its part already. It outlasts the fault, so it explains no other
 * problem, and only joins a finding that blames the same part.
 */
#include "judge/symptom.h"
#include "judge/verdict-reputation.h"

static bool blames_device(const struct node *node, const struct finding *finding,
			  const struct device *device)
{
	const struct device *suspect = node_find_device(node, finding->subject);

	return suspect && finding->suspect == suspect_of_kind(suspect->record.kind) &&
	       (suspect == device || share_board(node, suspect, device));
}

static bool is_same_connection(const struct symptom *a, const struct symptom *b)
{
	if (share_cable(a, b))
		return true;
	return !b->of_device && a->peer && a->peer->record.on_bus && is_in_fabric(a) &&
	       is_in_fabric(b) && touches(b, a->device) && touches(b, a->peer) &&
	       (!b->path || a->path || event_needs_proof(b->problem));
}

static struct finding *find_finding(const struct folding *folding, const struct symptom *symptom)
{
	const struct symptom *other;

	vec_for_each(other, &folding->symptoms) {
		struct finding *finding = other->finding;

		if (!finding)
			continue;
		if (!symptom->device) {
			if (finding->suspect == SUSPECT_BASEBOARD && !finding->subject[0])
				return finding;
		} else if (symptom->of_device) {
			if (blames_device(folding->node, finding, symptom->device))
				return finding;
		} else if (finding->suspect == SUSPECT_LINK || finding->suspect == SUSPECT_BRIDGE) {
			if (gl_streq(finding->subject, symptom->problem->subject) ||
			    (is_same_connection(symptom, other) &&
			     (!other->path || other->problem == finding_lead(finding))))
				return finding;
		}
	}
	return NULL;
}

static void add_finding(struct folding *folding, struct symptom *lead)
{
	struct finding *finding;

	if (!lead->device) {
		finding = finding_new(folding, SUSPECT_BASEBOARD, lead);
	} else if (lead->of_device) {
		finding = finding_of_device(folding, lead->device, lead);
	} else {
		finding = finding_new(folding, SUSPECT_LINK, lead);
		gl_set_string(finding->subject, lead->problem->subject);
		finding_locate(folding, finding, lead->device);
	}
	finding->action = reputation_action(folding->node, lead->problem);
}

/* A reset would only hide the fault again, so the advice for the latched problem prevails. */
static void join(const struct folding *folding, struct finding *finding, struct symptom *symptom)
{
	const struct event *lead = finding_lead(finding);
	const char *action = reputation_action(folding->node, symptom->problem);
	struct vec *problems = &finding->problems;

	finding_claim(finding, symptom);
	if (event_severity(symptom->problem) > event_severity(lead)) {
		swap(problems->items[0], problems->items[problems->count - 1]);
		finding_explain(finding, action, "%s", symptom->problem->message);
		if (symptom->device && finding->suspect != SUSPECT_BRIDGE) {
			gl_set_string(finding->subject, symptom->problem->subject);
			finding_locate(folding, finding, symptom->device);
		}
	} else if (is_critical(symptom) && !event_needs_proof(lead)) {
		finding->action = action;
	}
}

static void blame_bridge(const struct folding *folding, const struct symptom *symptom)
{
	struct finding *finding = symptom->finding;
	const struct symptom *other;

	if (!symptom->link || !symptom->peer || finding->suspect != SUSPECT_LINK ||
	    !is_bridged(symptom) ||
	    !vec_find(other, &folding->symptoms,
		      other->finding == finding && other->link && !share_cable(symptom, other)))
		return;
	finding->suspect = SUSPECT_BRIDGE;
	gl_set_string(finding->subject, node_find_pair(folding->node, symptom->device->record.id,
						       symptom->peer->record.id)
						->id);
}

void fold_reputations(struct folding *folding)
{
	struct symptom *symptom;

	for_each_unclaimed(symptom, folding) {
		struct finding *finding = find_finding(folding, symptom);

		if (finding)
			join(folding, finding, symptom);
		else
			add_finding(folding, symptom);
		blame_bridge(folding, symptom);
	}
}
