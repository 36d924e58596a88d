// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Folds the open problems into findings, afresh in each round. */
#include "judge/symptom.h"
#include "judge/verdict-reputation.h"
#include "model/fabric.h"
#include "model/silence.h"

static void sum_up(const struct node *node, struct finding *finding)
{
	enum health worst = HEALTH_OK;
	const struct event *problem;

	finding->id = U64_MAX;
	vec_for_each(problem, &finding->problems) {
		if (problem->sequence < finding->id) {
			finding->id = problem->sequence;
			finding->incident = problem->incident;
		}
		worst = max(worst, event_severity(problem));
		if (!is_silenced(node, problem->subject, problem->incident))
			finding->severity = max(finding->severity, event_severity(problem));
	}
	finding->silenced = finding->severity == HEALTH_OK;
	finding->severity = finding->severity ?: worst;
	if (finding->position[0] && finding_lead(finding)->kind != FAULT_DEVICE_ISOLATED)
		name_rack_links(node, finding);
}

static void move_incident(struct node *node, u64 from, u64 to)
{
	struct announcement_entry *entry;
	struct event *event;

	vec_for_each(entry, &node->announcements.recent)
		if (entry->incident == from)
			entry->incident = to;
	vec_for_each(event, &node->new_events)
		if (event->incident == from && !event_is_fault(event))
			event_add_details(event, DETAILS(NUMBER_DETAIL("incident", to)));
}

/* An event of an earlier round has been stored and signalled, and stays as it is. */
static void advise_new_events(struct node *node, const struct finding *finding, u64 first_sequence)
{
	struct event *problem;

	vec_for_each(problem, &finding->problems) {
		if (problem->sequence < first_sequence)
			continue;
		if (!gl_streq(event_text(problem, "action"), finding->action))
			event_add_details(problem, DETAILS(text_detail("action", finding->action),
							   FLAG_DETAIL("shared_action", true)));
		/* A path shares its incident's silence, which is no reason to move it there. */
		if (problem->incident == finding->incident ||
		    is_silenced(node, problem->subject, finding->incident) !=
			    is_silenced(node, problem->subject, problem->incident))
			continue;
		if (problem->incident == problem->sequence)
			move_incident(node, problem->incident, finding->incident);
		event_add_details(problem, DETAILS(NUMBER_DETAIL("incident", finding->incident)));
	}
}

static int compare_findings(const void *first, const void *second)
{
	const struct finding *a = *(void *const *)first, *b = *(void *const *)second;

	return ORDER(a->silenced, b->silenced)	       ?:
		       ORDER(b->severity, a->severity) ?:
							 ORDER(a->id, b->id);
}

void judge_findings(struct node *node, u64 first_sequence)
{
	struct folding folding = { .node = node };
	struct finding *finding;

	fabrics_call(find_rack, node, &node->rack);
	findings_release(&node->findings);
	symptoms_list(&folding, false);

	fold_missing_parts(&folding);
	fold_cut_off_devices(&folding);
	fold_switches(&folding);
	fold_failed_devices(&folding);
	fold_links(&folding);
	fold_troubled_devices(&folding);
	fold_effects(&folding);

	count_outages(&folding, first_sequence);
	judge_reputations(node);
	symptoms_list(&folding, true);
	fold_reputations(&folding);
	vec_free_items(&folding.symptoms);

	vec_for_each(finding, &node->findings) {
		sum_up(node, finding);
		advise_new_events(node, finding, first_sequence);
	}
	vec_sort(&node->findings, compare_findings);
}
