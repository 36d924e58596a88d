// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Condemns a part that has had too many outages. A link is tried first. Outages that are too few
 * for any one link add up for the pair that the links join, and then for each GPU.
 */
#include "judge/judge.h"
#include "judge/symptom.h"
#include "judge/verdict-tally.h"

/* What a link or a path belongs to, the narrowest first. */
struct wholes {
	struct reputation_part parts[3];
	unsigned int count;
};

static struct wholes wholes_of(const struct node *node, const struct reputation_part *part)
{
	struct device *ends[2] = {};
	struct wholes wholes = {};
	struct path *pair = NULL;

	if (part->path) {
		memcpy(ends, part->path->ends, sizeof(ends));
	} else if (part->link && link_traits(part->link)->joins_gpus) {
		ends[0] = part->link->device;
		ends[1] = link_peer(part->link);
		pair = ends[1] ? node_find_pair(node, ends[0]->record.id, ends[1]->record.id) :
				 NULL;
	}
	if (pair)
		wholes.parts[wholes.count++] = part_of_path(pair);
	for (unsigned int i = 0; i < 2; i++)
		if (ends[i] && ends[i]->record.kind == GPULINK_KIND_GPU)
			wholes.parts[wholes.count++] = part_of_device(ends[i]);
	return wholes;
}

bool is_held(const struct node *node, const struct reputation_part *part)
{
	struct wholes wholes = wholes_of(node, part);

	for (unsigned int i = 0; i < wholes.count; i++)
		if (wholes.parts[i].reputation->condemned)
			return true;
	return part->reputation->condemned;
}

/* Not if another part has taken the blame for them. */
static bool adds_outages_to(const struct node *node, const struct reputation_part *part,
			    const struct reputation_part *whole)
{
	struct wholes wholes;

	if (!part->reputation->outages || part->reputation->condemned)
		return false;
	wholes = wholes_of(node, part);
	for (unsigned int i = 0; i < wholes.count; i++)
		if (wholes.parts[i].reputation == whole->reputation)
			return whole->reputation->condemned || !is_held(node, part);
	return false;
}

/* Appends the links and paths whose outages count for @whole too. The caller frees them. */
static void list_members(const struct node *node, const struct reputation_part *whole,
			 struct vec *members)
{
	struct reputation_part part;
	struct link *link;
	struct path *path;

	node_for_each_link(link, node) {
		part = part_of_link(link);
		if (link->owner == link && adds_outages_to(node, &part, whole))
			vec_append(members,
				   memcpy(new0(struct reputation_part), &part, sizeof(part)));
	}
	vec_for_each(path, &node->paths) {
		part = part_of_path(path);
		if (adds_outages_to(node, &part, whole))
			vec_append(members,
				   memcpy(new0(struct reputation_part), &part, sizeof(part)));
	}
}

bool outage_is_within(const struct node *node, u64 usec, s64 span_ns)
{
	return llabs((s64)(node->time.wall_usec - usec)) <= span_ns / (s64)NSEC_PER_USEC;
}

/* Those of a part that is held do not age. */
static void list_outages(const struct node *node, const struct reputation_part *part,
			 struct vec *times, bool join_incidents)
{
	struct reputation *reputation = part->reputation;
	const u64 *other;

	for (unsigned int i = 0; i < reputation->outages; i++) {
		u64 *usec = &reputation->outage_usec[i];

		if (!is_held(node, part) &&
		    !outage_is_within(node, *usec, node->config->outage_window_ns))
			continue;
		if (!join_incidents ||
		    !vec_find(other, times,
			      llabs((s64)(*usec - *other)) <= INCIDENT_NS / NSEC_PER_USEC))
			vec_append(times, usec);
	}
}

struct outage_tally tally_outages(const struct node *node, const struct reputation_part *part)
{
	_cleanup_(vec_free_items) struct vec members = {};
	_cleanup_(vec_release) struct vec times = {};
	const struct reputation_part *member;
	struct outage_tally tally = {};
	const u64 *usec;

	list_outages(node, part, &times, false);
	list_members(node, part, &members);
	vec_for_each(member, &members)
		list_outages(node, member, &times, true);
	vec_for_each(usec, &times)
		tally.first_usec = min(tally.first_usec ?: *usec, *usec);
	tally.outages = times.count;
	return tally;
}

static void set_condemned(struct node *node, const struct reputation_part *part, bool condemned)
{
	part->reputation->condemned = condemned;
	reputation_changed(node, part);
}

void tally_reopen(struct node *node, const struct reputation_part *part)
{
	struct wholes wholes = wholes_of(node, part);

	for (unsigned int i = 0; i < wholes.count; i++)
		set_condemned(node, &wholes.parts[i], false);
	set_condemned(node, part, false);
}

void tally_restart(struct node *node, const struct reputation_part *part)
{
	_cleanup_(vec_free_items) struct vec members = {};
	const struct reputation_part *member;

	if (part->reputation->condemned)
		list_members(node, part, &members);
	vec_for_each(member, &members) {
		member->reputation->outages = 0;
		reputation_changed(node, member);
	}
}

static bool has_port_with(const struct device *nic, unsigned int outages)
{
	const struct link *link;

	return vec_find(link, &nic->links,
			link_traits(link)->leaves_node && !link->counters.reputation.condemned &&
				link->counters.reputation.outages >= outages);
}

/* Switches that restart in turn take the ports down one by one, and each as often. */
static unsigned int count_network_outages(const struct node *node, const struct link *port)
{
	const struct device *nic;
	unsigned int outages = port->counters.reputation.outages;

	for (; outages; outages--)
		if (are_several(vec_count(nic, &node->devices, has_port_with(nic, outages)),
				count_like(node, port->device)))
			break;
	return outages;
}

/* An outage that seems to lie ahead is kept, since the clock may not have been set yet. */
static void forget_old_outages(struct node *node, const struct reputation_part *part)
{
	s64 window_usec = node->config->outage_window_ns / NSEC_PER_USEC;
	struct reputation *reputation = part->reputation;

	for (unsigned int i = reputation->outages; i--;) {
		if ((s64)(node->time.wall_usec - reputation->outage_usec[i]) <= window_usec ||
		    is_held(node, part))
			continue;
		reputation_remove_outage(reputation, i);
		reputation_changed(node, part);
	}
}

static void judge_own_outages(struct node *node, const struct reputation_part *part)
{
	_cleanup_(vec_release) struct vec times = {};
	unsigned int limit = node->config->outages;

	if (part->reputation->outages < limit || is_held(node, part))
		return;
	if (part->link && link_traits(part->link)->leaves_node)
		limit += count_network_outages(node, part->link);
	list_outages(node, part, &times, false);
	if (times.count >= limit)
		set_condemned(node, part, true);
}

static void judge_wholes(struct node *node, const struct reputation_part *part)
{
	struct wholes wholes;

	if (!part->reputation->outages)
		return;
	wholes = wholes_of(node, part);
	for (unsigned int i = 0; i < wholes.count && !is_held(node, part); i++)
		if (tally_outages(node, &wholes.parts[i]).outages >= node->config->outages)
			set_condemned(node, &wholes.parts[i], true);
}

void judge_tallies(struct node *node)
{
	reputation_parts_call(node, forget_old_outages);
	if (!node->config->outages)
		return;
	reputation_parts_call(node, judge_own_outages);
	reputation_parts_call(node, judge_wholes);
}
