// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/acceptance.h"

u32 *accepted_count(struct node_record *record, u32 kind)
{
	if (kind == GPULINK_KIND_GPU)
		return &record->accepted_gpus;
	return kind == GPULINK_KIND_NIC ? &record->accepted_nics : &record->accepted_switches;
}

void link_end_acceptance(struct node *node, struct link *link)
{
	struct link_record *record = &link->record;

	if (!record->accepted)
		return;
	record->accepted = false;
	record->expected = record->witnesses != 0;
	record->best_width = max(record->best_width, record->former_width);
	record->best_speed = max(record->best_speed, record->former_speed);
	record->best_bandwidth = max(record->best_bandwidth, record->former_bandwidth);
	record->best_members = max(record->best_members, record->former_members);
	record->former_members = 0;
	record->former_bandwidth = record->former_speed = record->former_width = 0;
	node->save_soon = true;
}

void path_end_acceptance(struct node *node, struct path *path)
{
	struct path_record *record = &path->record;

	if (!record->accepted)
		return;
	record->accepted = false;
	if (record->former_hops) {
		record->hops = record->former_hops;
		record->links = record->former_links;
		record->driver_weight = record->former_weight;
	}
	record->former_hops = record->former_links = record->former_weight = 0;
	node->save_soon = true;
}

/* A link or path to another GPU that is accepted as isolated stays accepted with that GPU. */
static bool ends_with_board(const struct device *device, const struct device *near,
			    const struct device *far)
{
	const struct device *other = near == device ? far : near;

	return (near == device || far == device) &&
	       !(other && other->record.accepted & ACCEPTED_LINKS);
}

void acceptances_end_with_board(struct node *node, struct device *device)
{
	struct link *link;
	struct path *path;

	device->record.accepted = 0;
	node->record.accepted = false;
	node_for_each_link(link, node) {
		const struct link_record *record = &link->record;
		const char *peer =
			record->peer_device[0] ? record->peer_device : record->likely_peer;

		if (ends_with_board(device, link->device, node_find_device(node, peer)))
			link_end_acceptance(node, link);
	}
	vec_for_each(path, &node->paths)
		if (ends_with_board(device, path->ends[0], path->ends[1]))
			path_end_acceptance(node, path);
}

void acceptances_end(struct node *node)
{
	struct device *device;
	struct link *link;
	struct path *path;

	node->record.accepted = false;
	node->record.accepted_gpus = node->record.accepted_switches = node->record.accepted_nics =
		0;
	vec_for_each(device, &node->devices)
		device->record.accepted = 0;
	node_for_each_link(link, node)
		link_end_acceptance(node, link);
	vec_for_each(path, &node->paths)
		path_end_acceptance(node, path);
	node->save_soon = true;
}
