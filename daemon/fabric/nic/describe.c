// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* NICs, their ports and their GPUs in the node's description. */
#include <gpulink/names.h>

#include "fabric/nic/nic.h"

static json_object *describe_route_to_nic(const struct node *node, const struct device *from,
					  const struct device *nic)
{
	json_object *object = json_new();

	json_add_string(object, "id", nic->record.id);
	json_add_known_string(object, "name", nic->name);
	json_add_known_string(object, "distance", distance_name(device_pcie_distance(from, nic)));
	if (from->record.kind == GPULINK_KIND_GPU)
		json_add_bool(object, "nearest", nic_serves(node, nic, from));
	json_add_known_string(object, "acs", peer_traffic_route(from, nic));
	return object;
}

static void add_nic(json_object *object, const struct node *node, const struct device *nic)
{
	const struct device *gpu;
	json_object *served;

	json_add_known_string(object, "name", nic->name);
	json_add_string(object, "role", nic_role_name(nic->role));
	served = json_add_array(object, "serves");
	node_for_each_kind(gpu, node, GPULINK_KIND_GPU)
		if (nic_serves(node, nic, gpu))
			json_append(served, json_object_new_string(gpu->record.id));
}

void nic_describe_device(json_object *object, const struct node *node, const struct device *device)
{
	json_object *nics = NULL;
	const struct device *nic;

	json_add_known_string(object, "local_cpus", device->info.local_cpus);
	if (device->record.kind == GPULINK_KIND_NIC)
		add_nic(object, node, device);
	else if (device->record.kind != GPULINK_KIND_GPU)
		return;

	node_for_each_kind(nic, node, GPULINK_KIND_NIC) {
		if (nic == device)
			continue;
		nics = nics ?: json_add_array(object, "nics");
		json_append(nics, describe_route_to_nic(node, device, nic));
	}
}

void nic_describe_link(json_object *object, const struct link *link)
{
	const struct gl_link *seen = &link->seen;
	json_object *saturated = NULL;

	json_add_known_string(object, "interface", seen->interface);
	json_add_known_string(object, "link_layer", seen->link_layer);
	json_add_known_string(object, "physical_state", seen->physical_state);
	json_add_known_string(object, "down_reason", seen->down_reason);
	if (seen->flags & GPULINK_LINK_FLAGS_ACS_KNOWN)
		json_add_bool(object, "acs_redirect",
			      seen->flags & GPULINK_LINK_FLAGS_ACS_REDIRECT);

	for (unsigned int i = 1; i < GL_COUNTERS; i++) {
		if (!gl_link_saturated(seen, i))
			continue;
		saturated = saturated ?: json_add_array(object, "saturated");
		json_append(saturated, json_object_new_string(gl_counter_name(i)));
	}
}
