// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Counts the outages of each cable and board. An outage begins with a critical problem, and is
 * counted against the part that its finding blames. It lasts until the part is seen working,
 * whatever restarts or reopens meanwhile.
 */
#include "judge/symptom.h"
#include "judge/verdict-reputation.h"
#include "model/silence.h"

/* A part that fails again sooner than this has not recovered. */
#define MIN_WELL_NS (1 * NSEC_PER_SEC)

/* Not the work of an operator, of a service or of the driver's policy. */
static bool is_outage(const struct symptom *symptom)
{
	switch (symptom->problem->kind) {
	case FAULT_LINK_DOWN:
		return symptom->link && !(link_traits(symptom->link)->leaves_node &&
					  symptom->link->state == GPULINK_LINK_STATE_DISABLED);
	case FAULT_DEVICE_LOST:
		return symptom->device &&
		       (!has_reason(symptom, REASON_NO_DRIVER) || symptom->problem->cause[0]);
	case FAULT_DEVICE_ISOLATED:
	case FAULT_DRIVER_FATAL:
		return symptom->device;
	case FAULT_PATH_LOST:
		return symptom->path && !has_reason(symptom, REASON_P2P_REFUSED);
	default:
		return false;
	}
}

static void set_state(struct node *node, const struct reputation_part *part,
		      enum outage_state state)
{
	part->reputation->well_since_ns = 0;
	if (part->reputation->outage_state == state)
		return;
	part->reputation->outage_state = state;
	reputation_changed(node, part);
}

static void count(struct node *node, const struct reputation_part *part)
{
	if (part->reputation->condemned || !node->config->outages)
		return;
	reputation_add_outage(part->reputation, node->time.wall_usec);
	set_state(node, part, OUTAGE_COUNTED);
}

/* A wider cause shows only as its effects add up, so the first of them has been counted. */
static void take_back(struct node *node, const struct reputation_part *part)
{
	struct reputation *reputation = part->reputation;

	if (reputation->outage_state != OUTAGE_COUNTED || !reputation->outages ||
	    reputation->outage_usec[reputation->outages - 1] + INCIDENT_NS / NSEC_PER_USEC <
		    node->time.wall_usec)
		return;
	reputation_remove_outage(reputation, reputation->outages - 1);
	reputation->condemned = false;
	set_state(node, part, OUTAGE_NOT_COUNTED);
}

static const struct symptom *find_lead(const struct folding *folding, const struct finding *finding)
{
	const struct symptom *lead;

	return vec_find(lead, &folding->symptoms, lead->problem == finding_lead(finding));
}

/* The part whose outage @symptom shows, or NULL if that is nothing that has a reputation. */
static const char *find_culprit(const struct folding *folding, const struct symptom *symptom)
{
	const struct finding *finding = symptom->finding;
	const struct device *suspect = node_find_device(folding->node, finding->subject);
	const struct symptom *lead = find_lead(folding, finding);

	/* Old warnings on its neighbours do not explain why a link has died. */
	if (!is_critical(lead) && !began_together(lead, symptom))
		return symptom->path ? NULL : symptom->problem->subject;
	if (finding->suspect == SUSPECT_LINK || finding->suspect == SUSPECT_BRIDGE) {
		if (is_kind(symptom, FAULT_LINK_DOWN))
			return symptom->problem->subject;
		return symptom == lead && is_outage(lead) ? finding->subject : NULL;
	}
	if (!suspect || finding->suspect == SUSPECT_DRIVER ||
	    (is_critical(lead) && !is_outage(lead)))
		return NULL;
	/* A bystander. In a rack, so is a GPU that only asks for recovery. */
	if (is_remote(lead) || (lead->secondary && !lead->link && folding->node->rack.inside))
		return NULL;
	if (symptom->of_device && share_board(folding->node, suspect, symptom->device))
		return symptom->problem->subject;
	return finding->subject;
}

static struct reputation_part culprit_of(const struct folding *folding,
					 const struct symptom *symptom)
{
	return reputation_part_find(folding->node, find_culprit(folding, symptom) ?: "");
}

static void count_new(const struct folding *folding, const struct symptom *symptom)
{
	struct node *node = folding->node;
	const struct event *problem = symptom->problem;
	struct reputation_part own = reputation_part_find(node, problem->subject);
	struct reputation_part culprit = culprit_of(folding, symptom);
	enum outage_state state = own.reputation->outage_state;
	bool is_new;

	if (!culprit.reputation || is_silenced(node, problem->subject, problem->incident) ||
	    is_silenced(node, culprit.id, 0))
		return;
	/* A board that began as a bystander may turn out to be the cause. */
	if (own.device && own.device == culprit.device && !symptom->secondary)
		is_new = state != OUTAGE_COUNTED;
	else
		is_new = state != OUTAGE_NOT_COUNTED && !culprit.reputation->outage_state;
	if (is_new)
		count(node, &culprit);
}

static void keep_out(struct node *node, const struct reputation_part *part)
{
	if (part->reputation)
		set_state(node, part, part->reputation->outage_state ?: OUTAGE_NOT_COUNTED);
}

static bool is_blamed(const struct folding *folding, const struct reputation_part *part)
{
	const struct symptom *symptom;

	return vec_find(symptom, &folding->symptoms,
			is_outage(symptom) &&
				culprit_of(folding, symptom).reputation == part->reputation);
}

static bool is_counted_in_error(const struct folding *folding, const struct reputation_part *part)
{
	return part->reputation->outage_state == OUTAGE_COUNTED &&
	       !part->reputation->well_since_ns && !is_blamed(folding, part);
}

static void reconsider(const struct folding *folding, const struct symptom *symptom)
{
	struct node *node = folding->node;
	struct reputation_part own = reputation_part_find(node, symptom->problem->subject);
	struct reputation_part near = reputation_part_find(node, symptom->device->record.id);
	const struct symptom *lead = find_lead(folding, symptom->finding);

	/* Unloading a driver is an answer to an outage, and not its cause. */
	if (lead->device && is_critical(lead) && !is_outage(lead))
		return;
	if (is_counted_in_error(folding, &own))
		take_back(node, &own);
	/* A switch that takes several links of each GPU may have reached this GPU first. */
	if (symptom->finding->suspect != SUSPECT_LINK && is_counted_in_error(folding, &near))
		take_back(node, &near);
}

static void prolong(const struct folding *folding, const struct symptom *symptom)
{
	struct reputation_part own = reputation_part_find(folding->node, symptom->problem->subject);
	struct reputation_part culprit = culprit_of(folding, symptom);

	keep_out(folding->node, &own);
	keep_out(folding->node, &culprit);
}

static bool is_cut_off(const struct node *node, const struct device *device)
{
	return device && device_fault_hides_link_faults(node, device);
}

static bool device_works(const struct device *device)
{
	const struct link *link;

	return device->present && device->evidence != SEEN_BROKEN && !device->training &&
	       !device->joining && !device->isolated &&
	       device->state != GPULINK_DEVICE_STATE_UNBOUND &&
	       !vec_find(link, &device->links, link->health == LINK_TRAINING);
}

static bool works(const struct reputation_part *part)
{
	const struct link *link = part->link;
	const struct path *path = part->path;

	if (link)
		return link->evidence <= NOT_REPORTED && !link_reads_broken(link) &&
		       link->device->judged && link->health != LINK_TRAINING &&
		       link->health != LINK_FAILED;
	if (path)
		return path->current.hops && device_works(path->ends[0]) &&
		       device_works(path->ends[1]);
	return part->device && device_works(part->device);
}

static void end_outage(struct node *node, const struct reputation_part *part)
{
	s64 since_ns = part->reputation->well_since_ns;

	if (since_ns && node->time.now_ns - since_ns >= MIN_WELL_NS)
		set_state(node, part, OUTAGE_NONE);
}

static void note_recovery(struct node *node, const struct reputation_part *part)
{
	struct reputation *reputation = part->reputation;
	const struct link *link = part->link;

	/* The links of a board that returns do not all come up at once. */
	if (link && !link_traits(link)->uplink && link->health == LINK_FAILED &&
	    (is_cut_off(node, link->device) || is_cut_off(node, link_peer(link))))
		keep_out(node, part);
	else if (reputation->outage_state)
		reputation->well_since_ns =
			works(part) ? reputation->well_since_ns ?: node->time.now_ns : 0;
}

/* An outage that seems to lie ahead is kept, since the clock may not have been set yet. */
static void judge_count(struct node *node, const struct reputation_part *part)
{
	s64 window_usec = node->config->outage_window_ns / NSEC_PER_USEC;
	struct reputation *reputation = part->reputation;
	unsigned int recent = 0;

	if (reputation->condemned)
		return;
	for (unsigned int i = reputation->outages; i--;) {
		s64 age_usec = (s64)(node->time.wall_usec - reputation->outage_usec[i]);

		recent += llabs(age_usec) <= window_usec;
		if (age_usec <= window_usec)
			continue;
		reputation_remove_outage(reputation, i);
		reputation_changed(node, part);
	}
	if (!node->config->outages || recent < node->config->outages)
		return;
	reputation->condemned = true;
	reputation_changed(node, part);
}

void count_outages(const struct folding *folding, u64 first_sequence)
{
	const struct symptom *symptom;

	reputations_join_cables(folding->node);
	reputation_parts_call(folding->node, end_outage);
	vec_for_each(symptom, &folding->symptoms)
		if (is_outage(symptom) && symptom->problem->sequence >= first_sequence)
			count_new(folding, symptom);
	vec_for_each(symptom, &folding->symptoms)
		if (is_outage(symptom))
			reconsider(folding, symptom);
	reputation_parts_call(folding->node, note_recovery);
	vec_for_each(symptom, &folding->symptoms)
		if (is_outage(symptom))
			prolong(folding, symptom);
	reputation_parts_call(folding->node, judge_count);
}
