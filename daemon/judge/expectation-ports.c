// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns a witness's number of links into the ports that should be up. */
#include "judge/expectation-witnesses.h"

bool link_counts_as(const struct link *link, u32 type)
{
	return link->record.type == type &&
	       (!reader_traits(link->record.reader)->lists_cpu_routes || link_is_fabric(link));
}

unsigned int count_links(const struct device *gpu, u32 type)
{
	const struct link *link;
	bool has_states = false;
	unsigned int count = 0;

	vec_for_each(link, &gpu->links) {
		if (!link_counts_as(link, type))
			continue;
		count += link->record.expected || link->record.accepted;
		has_states |= link->seen.state;
	}
	/* Older drivers list no ports, or only some, and count the links of each pair. */
	if (has_states || !gl_link_traits(type)->forwards || !gpu->info.hive)
		return count;
	return max(count, gpu->expected.cables);
}

static bool is_idle_port(const struct link *link, u32 type)
{
	return link->reported && link_counts_as(link, type) && !link->record.expected &&
	       !link->record.accepted;
}

unsigned int count_idle_ports(const struct device *gpu, u32 type)
{
	const struct link *link;

	return vec_count(link, &gpu->links, is_idle_port(link, type));
}

bool gpu_links_are_countable(const struct device *gpu)
{
	return gpu->links_readable && !device_is_off_fabric(gpu);
}

bool device_lacks_all_links(const struct device *gpu)
{
	const struct link *link;

	if (vec_find(link, &gpu->links,
		     link_is_fabric(link) && (link->record.expected || link->record.accepted)))
		return false;
	return gpu->expected.fabric && !gpu->expected.cables && gpu_links_are_countable(gpu);
}

static bool baseboard_is_complete(const struct node *node)
{
	const struct device *device;

	node_for_each_kind(device, node, GPULINK_KIND_SWITCH)
		if (!device->present)
			return false;
	return !node->expected.gpus.missing && !node->expected.switches.missing;
}

bool group_is_complete(const struct node *node, const struct vec *group)
{
	const struct device *gpu;

	if (vec_find(gpu, group,
		     !gpu_links_are_countable(gpu) && !gpu->expected.cables &&
			     !gpu->expected.switched))
		return false;
	return baseboard_is_complete(node);
}

/* The same port on a sibling, if most of the readable siblings have used that port. */
static const struct link *port_of_most_siblings(const struct vec *group, const struct link *link)
{
	const struct link *example = NULL;
	const struct device *sibling;
	int votes = 0;

	vec_for_each(sibling, group) {
		const struct link *same = device_find_link(sibling, link->record.name);
		bool used = same && same->record.witnesses & KEPT_WITNESSES;

		if (sibling == link->device || (!used && !gpu_links_are_countable(sibling)))
			continue;
		votes += used ? 1 : -1;
		example = used ? same : example;
	}
	return votes > 0 ? example : NULL;
}

/* Returns how many links are still missing. Cables to a missing GPU or switch are not faults. */
static unsigned int expect_ports_of(struct device *gpu, const struct vec *group,
				    const struct link_claim *claim, bool may_expect_cables)
{
	unsigned int short_by = claim->count - min(claim->count, count_links(gpu, claim->type));
	/* If the GPU has spare ports, the count does not show which of them should be up. */
	bool needs_all = claim->exact && count_idle_ports(gpu, claim->type) <= short_by;
	struct link *link;

	vec_for_each(link, &gpu->links) {
		const struct link *example;
		u32 far_kind;

		if (link_counts_as(link, claim->type) && link->record.expected)
			link_vouch(link, claim->witness);
		if (!short_by || !is_idle_port(link, claim->type) ||
		    gpu->record.accepted & ACCEPTED_LINKS)
			continue;
		example = port_of_most_siblings(group, link);
		far_kind = example && example->record.peer_kind != GPULINK_KIND_GPU ?
				   example->record.peer_kind :
				   0;
		if (!far_kind && (!may_expect_cables || (!example && !needs_all)))
			continue;
		link_vouch(link, claim->witness);
		link->record.peer_kind = far_kind ?: link->record.peer_kind;
		short_by--;
	}
	return short_by;
}

void expect_ports(const struct node *node, const struct vec *group, const struct link_claim *claim)
{
	bool complete = group_is_complete(node, group);
	struct device *gpu;

	vec_for_each(gpu, group) {
		unsigned int short_by;

		if (!gpu_links_are_countable(gpu))
			continue;
		/* With an exact count, find_likely_peers() can attribute the dead links. */
		short_by =
			expect_ports_of(gpu, group, claim,
					complete || (claim->exact && baseboard_is_complete(node)));
		if (complete && short_by > gpu->expected.links_short && !claim->judged_by_pairs) {
			gpu->expected.links_short = short_by;
			gpu->expected.links = claim->witness;
		}
	}
}
