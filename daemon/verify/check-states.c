// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Whether each part is there, seen, up and at its rate, throughout a trial. */
#include <gpulink/names.h>

#include "base/clock.h"
#include "history/freshness.h"
#include "judge/excuse.h"
#include "judge/judge.h"
#include "model/finding.h"
#include "verify/private.h"

/* Load is sampled once a second, so a longer time between two signs of it was a pause. */
#define MAX_LOAD_STEP_NS (1500 * NSEC_PER_MSEC)
/* A link takes a moment to speed up, and slows down as soon as the load ends. */
#define SLOW_UNDER_LOAD_NS (3 * NSEC_PER_SEC)

/* What was latched before is the past, which the trial is there to overrule. */
static bool counts_against(const struct trial *trial, const struct node *node,
			   const struct event *problem)
{
	return (!(event_kinds[problem->kind].flags & FAULT_IS_LATCHED) ||
		problem->sequence > trial->begun_sequence) &&
	       scope_has_subject(trial, node, problem->subject);
}

static struct event *find_like(const struct vec *problems, const struct event *problem)
{
	struct event *known;

	return vec_find(known, problems,
			known->kind == problem->kind && gl_streq(known->subject, problem->subject));
}

/* A cause may show only after its first effects, and may end before them. */
static void note_problem(struct trial *trial, const struct node *node, struct event *problem,
			 bool follows)
{
	struct event *known = find_like(&trial->problems, problem);

	if (known && follows) {
		vec_remove(&trial->problems, known);
		vec_append(&trial->effects, known);
	} else if (!known && !find_like(&trial->effects, problem)) {
		vec_append(follows ? &trial->effects : &trial->problems, event_ref(problem));
		scope_fail_subject(trial, node, problem->subject,
				   event_severity(problem) == HEALTH_CRITICAL, problem->message);
	}
}

static void note_problems(struct trial *trial, const struct node *node)
{
	const struct finding *finding;
	struct event *problem;

	trial->noted_sequence = node->record.last_sequence;
	vec_for_each(finding, &node->findings) {
		const struct event *lead = NULL;

		vec_for_each(problem, &finding->problems) {
			if (!counts_against(trial, node, problem))
				continue;
			note_problem(trial, node, problem,
				     lead && event_severity(lead) >= event_severity(problem));
			lead = lead ?: problem;
		}
	}
}

/* A store that is merged late adds its totals and its events, which are not the load's. */
static void check_store(struct trial *trial, const struct node *node)
{
	struct entrant *entrant;

	if (gl_streq(trial->store_id, node->record.store_id))
		return;
	gl_set_string(trial->store_id, node->record.store_id);
	trial->begun_sequence = node->record.last_sequence;
	trial->noted_sequence = 0;
	doubt(&trial->node, "Its store changed during the load, and with it the counters' totals");
	vec_for_each(entrant, &trial->devices)
		gl_counters_clear(entrant->first);
	vec_for_each(entrant, &trial->links)
		gl_counters_clear(entrant->first);
}

static void check_device(struct entrant *entrant, const struct node *node,
			 const struct device *device, bool waking)
{
	struct outcome *outcome = &entrant->outcome;

	if (!device)
		doubt(outcome, "It is no longer known at this address");
	else if (entrant->board[0] && !gl_streq(entrant->board, device_board(device)))
		doubt(outcome, "Its board was replaced during the load");
	else if (waking)
		return;
	else if (device_is_released(node, device))
		doubt(outcome, "It is released, so its links are not watched");
	else if (device->state == GPULINK_DEVICE_STATE_PASSTHROUGH && !device->judged)
		doubt(outcome, "It is passed to a guest, so its links cannot be seen");
	else if (device_in_mig_mode(device))
		doubt(outcome, "It is in MIG mode, which allows no copies between GPUs");
	else if (device_is_unassigned(device))
		doubt(outcome, "It is in no partition of the fabric");
	else if (device->why_unseen[0])
		doubt(outcome, "It could not be watched: %s", device->why_unseen);
	else if (device->joining)
		doubt(outcome, "It is joining the fabric");
	else if (!device->judged && !device_traits(device)->passive)
		doubt(outcome, "It is %s", device_state_name(device));
	else if (!entrant->woke && device->record.restarted_ns != entrant->restarted_ns)
		doubt(outcome, "It was reset or bound again during the load");
}

static void time_pcie_speed(struct entrant *entrant, const struct link *link, bool fast)
{
	s64 step_ns = link->owner->busy_ns - entrant->busy_ns;

	if (step_ns <= MAX_LOAD_STEP_NS)
		*(fast ? &entrant->fast_ns : &entrant->slow_ns) += step_ns;
	entrant->busy_ns = link->owner->busy_ns;
}

static void check_link(struct entrant *entrant, const struct link *link, bool waking)
{
	bool at_rate;

	if (!link) {
		doubt(&entrant->outcome, "It is no longer known");
		return;
	}
	if ((link->health == LINK_FAILED || link->missing) &&
	    entrant->outcome.result != RESULT_FAIL)
		outcome_disprove(&entrant->outcome, DISPROOF_DROPPED, "It was down");
	if (link->health == LINK_TRAINING || link->health == LINK_UNKNOWN ||
	    link->health == LINK_UNUSED) {
		if (link_excuse(link) == EXCUSE_BANDWIDTH_MODE)
			doubt(&entrant->outcome, "It is switched off by the GPU's bandwidth mode");
		else if (!waking)
			doubt(&entrant->outcome, "It was not seen up throughout the load");
		return;
	}

	at_rate = !link->below_baseline_since_ns;
	if (link_traits(link)->uplink) {
		at_rate &= !link->seen.speed || link->seen.speed >= link->baseline.speed;
		time_pcie_speed(entrant, link, at_rate);
	}
	entrant->seen_at_rate |= at_rate;
	entrant->seen_below_rate |= !at_rate;
}

void check_states(struct trial *trial, const struct node *node, bool last)
{
	const char *why = trial->whole_node ? node_why_unjudged(node) : NULL;
	struct entrant *entrant, *device;
	bool waking = !last && vec_find(device, &trial->devices, device->woke);

	if (why)
		doubt(&trial->node, "It cannot be judged: %s", why);
	check_store(trial, node);
	if (last || trial->noted_sequence != node->record.last_sequence)
		note_problems(trial, node);
	vec_for_each(entrant, &trial->devices)
		check_device(entrant, node, node_find_device(node, entrant->id),
			     waking && entrant->woke);
	vec_for_each(entrant, &trial->links)
		check_link(entrant, node_find_link(node, entrant->id), waking);
}

void check_freshness(struct trial *trial, const struct node *node, s64 asked_ns)
{
	struct entrant *entrant;

	vec_for_each(entrant, &trial->devices) {
		const struct device *device = node_find_device(node, entrant->id);

		if (device && device_is_unsampled(node, device, asked_ns))
			doubt(&entrant->outcome, "Its counters could not be read in time");
	}
}

static void check_pcie_rate(const struct trial *trial, struct entrant *entrant,
			    const struct link *link)
{
	/* A GPU may leave its link slow for copies to its peers. Those to the host are timed. */
	s64 excused_ns = trial->built_in && entrant->seen_at_rate ? INT64_MAX : entrant->fast_ns;

	if (link->seen.width && link->seen.width < link->baseline.width)
		outcome_disprove(&entrant->outcome, DISPROOF_SLOW, "It has %u lanes instead of %u",
				 link->seen.width, link->baseline.width);
	else if (entrant->slow_ns >= SLOW_UNDER_LOAD_NS && entrant->slow_ns > excused_ns)
		outcome_disprove(&entrant->outcome, DISPROOF_SLOW,
				 "It ran below %g GT/s under load", link->baseline.speed / 1e3);
	else if (!entrant->seen_at_rate)
		doubt(&entrant->outcome, "It was never seen at its full speed of %g GT/s",
		      link->baseline.speed / 1e3);
}

void check_rates(struct trial *trial, const struct node *node)
{
	struct entrant *entrant;

	vec_for_each(entrant, &trial->links) {
		const struct link *link = node_find_link(node, entrant->id);

		/* A switch's PCIe link serves only to manage it. */
		if (link && device_traits(link->device)->passive)
			continue;
		if (link && link_traits(link)->uplink)
			check_pcie_rate(trial, entrant, link);
		else if (link && link->below_baseline_since_ns)
			outcome_disprove(&entrant->outcome, DISPROOF_SLOW,
					 "It runs below its full width or speed");
		else if (entrant->seen_below_rate)
			doubt(&entrant->outcome,
			      "It ran below its full width or speed for a moment");
	}
}
