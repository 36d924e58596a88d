// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A driver may name no peer for a link that is down. Such a loose end is charged to a GPU that is
 * away, cut off or in MIG mode only if the counts allow no other reading: every sibling has lost
 * its share of the cables to that GPU, and no more than that share is charged.
 */
#include "judge/excuse.h"
#include "judge/judge.h"

static bool is_nameless_and_down(const struct link *link)
{
	return link_is_fabric(link) && link->record.expected && !link->record.peer_kind &&
	       gl_state_broken(link->seen.state);
}

static bool is_loose(const struct node *node, const struct link *link)
{
	return is_nameless_and_down(link) && !link->likely_peer &&
	       !problem_find(node, FAULT_LINK_DOWN, link->id);
}

static bool is_in_use(const struct device *gpu)
{
	return gpu->judged && !device_in_mig_mode(gpu);
}

/* Whether all of its own links are known to be down. */
static bool is_dark(const struct device *gpu)
{
	const struct link *link;
	bool any = false;

	if (!gpu->present || device_in_mig_mode(gpu))
		return true;
	vec_for_each(link, &gpu->links) {
		if (!link_is_fabric(link))
			continue;
		if (!gl_state_broken(link->seen.state))
			return false;
		any = true;
	}
	/* amdgpu lists no port of a GPU that has joined no hive. */
	return any || (gpu->links_readable && !device_has_working_link(gpu));
}

/* With all its siblings away or in MIG mode, a healthy GPU of a mesh is dark too. */
static bool is_left_alone(const struct node *node, const struct device *gpu)
{
	const struct device *other;

	vec_for_each(other, &node->devices)
		if (devices_alike(other, gpu) && (other == gpu) != is_in_use(other))
			return false;
	return true;
}

static bool may_be_charged(const struct node *node, const struct device *gpu,
			   const struct device *absent)
{
	return gpu != absent && devices_alike(gpu, absent) && gpu->links_readable &&
	       (!is_dark(gpu) || is_left_alone(node, gpu));
}

/* Its cables to @absent that no link accounts for. If none was ever known, they are spread evenly.
 */
static unsigned int open_share(const struct node *node, const struct device *gpu,
			       const struct device *absent)
{
	unsigned int share, ports = 0, siblings = 0, accounted = 0;
	const struct device *other;
	const struct link *link;

	vec_for_each(link, &gpu->links) {
		ports += link_is_fabric(link) && (link->record.expected || link->record.accepted);
		accounted += link_peer(link) == absent;
	}
	vec_for_each(other, &node->devices)
		siblings += other != gpu && devices_alike(gpu, other);

	if (absent->expected.cables)
		share = node_find_pair(node, gpu->record.id, absent->record.id)->expected.cables;
	else
		share = gpu->expected.switched || !siblings ? 0 : (ports + siblings - 1) / siblings;
	return share - min(share, accounted);
}

static unsigned int count_loose(const struct node *node, const struct device *gpu)
{
	const struct link *link;
	unsigned int count = 0;

	vec_for_each(link, &gpu->links)
		count += is_loose(node, link);
	return count;
}

static struct link *first_to_drop(const struct node *node, const struct device *gpu)
{
	struct link *link, *first = NULL;

	vec_for_each(link, &gpu->links)
		if (is_loose(node, link) &&
		    (!first || link->seen.last_down_ns < first->seen.last_down_ns))
			first = link;
	return first;
}

static void charge_to(struct node *node, struct device *absent)
{
	struct device *gpu;
	struct link *link;

	if (!is_dark(absent)) {
		if (absent->judged || device_has_working_link(absent))
			return;
		/* It cannot be read, so only its siblings can tell. */
		vec_for_each(gpu, &node->devices)
			if (may_be_charged(node, gpu, absent) &&
			    count_loose(node, gpu) < open_share(node, gpu, absent))
				return;
	}
	vec_for_each(gpu, &node->devices) {
		unsigned int share =
			may_be_charged(node, gpu, absent) ? open_share(node, gpu, absent) : 0;

		for (; share && (link = first_to_drop(node, gpu)); share--) {
			link->likely_peer = absent;
			gl_set_string(link->record.likely_peer, absent->record.id);
			node->save_soon = true;
		}
	}
}

/* A charge lasts until the link works, since a GPU's links do not all come back at once. */
void find_likely_peers(struct node *node)
{
	struct device *gpu;
	struct link *link;
	bool any = false;

	node_for_each_link(link, node) {
		struct link_record *record = &link->record;

		if (record->likely_peer[0] &&
		    (record->peer_kind || gl_state_works(link->seen.state)))
			gl_set_string(record->likely_peer, "");
		link->likely_peer =
			record->likely_peer[0] ? node_find_device(node, record->likely_peer) : NULL;
		any |= is_loose(node, link);
	}
	if (any)
		node_for_each_kind(gpu, node, GPULINK_KIND_GPU)
			charge_to(node, gpu);
}

/* Another link of its GPU was charged in the same instant, and the two may have been mixed up. */
static bool may_be_mistaken(const struct link *link)
{
	const struct link *other;

	vec_for_each(other, &link->device->links)
		if (other->likely_peer && other->seen.last_down_ns == link->seen.last_down_ns)
			return true;
	return false;
}

static void join(struct link *link, const struct link *far)
{
	gl_set_string(link->record.peer_device, far->record.device);
	gl_set_string(link->record.peer_link, far->record.name);
	link->record.peer_kind = GPULINK_KIND_GPU;
}

bool join_loose_ends(struct node *node)
{
	struct link *link, *ends[2];
	unsigned int count = 0;

	node_for_each_link(link, node) {
		if (!is_nameless_and_down(link) || link->likely_peer || is_dark(link->device))
			continue;
		if (count == 2 || device_in_grace(node, link->device) || may_be_mistaken(link) ||
		    link->device->expected.switched)
			return false;
		ends[count++] = link;
	}
	if (count != 2 || ends[0]->device == ends[1]->device ||
	    !devices_alike(ends[0]->device, ends[1]->device))
		return false;
	join(ends[0], ends[1]);
	join(ends[1], ends[0]);
	node->save_soon = true;
	return true;
}
