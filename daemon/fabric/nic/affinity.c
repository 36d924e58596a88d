// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "fabric/nic/nic.h"
#include "model/pcie-acs.h"
#include "model/problems.h"

const char *nic_role_name(enum nic_role role)
{
	static const char *const names[] = {
		[NIC_FABRIC] = "fabric",
		[NIC_IDLE] = "idle",
		[NIC_MANAGEMENT] = "management",
		[NIC_VIRTUAL] = "virtual",
		[NIC_SWITCH_MANAGEMENT] = "switch-management",
		[NIC_EXCLUDED] = "excluded",
	};

	return names[role];
}

const char *peer_traffic_route(const struct device *a, const struct device *b)
{
	_cleanup_(vec_release) struct vec ports = {};
	bool known;

	if (!devices_share_root_port(a, b) || !a->present || !b->present)
		return "";
	known = find_redirecting_ports(a, b, &ports);
	if (ports.count)
		return "redirect";
	return known ? "direct" : "";
}

static char *list_served_gpus(const struct node *node, const struct device *nic)
{
	char *list = format_string("%s", "");
	const struct device *gpu;

	node_for_each_kind(gpu, node, GPULINK_KIND_GPU) {
		_cleanup_(freep) char *shorter = NULL;

		if (!nic_serves(node, nic, gpu))
			continue;
		shorter = list;
		list = format_string("%s%s%s", shorter, shorter[0] ? " " : "", gpu->record.id);
	}
	return list;
}

void nic_annotate(const struct node *node, struct event *fault)
{
	const struct device *nic = find_nic(node, fault->subject);
	_cleanup_(freep) char *gpus = NULL;
	char message[MESSAGE_SIZE];

	if (!nic)
		return;
	gpus = list_served_gpus(node, nic);
	event_add_details(fault,
			  DETAILS(known_detail("nic", nic->name), known_detail("gpus", gpus)));
	if (gpus[0])
		snprintf(message, sizeof(message), "%s (%s serves %s)", fault->message,
			 nic->name[0] ? nic->name : "the NIC", gpus);
	else if (nic->name[0] && !gl_streq(nic->name, nic->record.id))
		snprintf(message, sizeof(message), "%s (%s)", fault->message, nic->name);
	else
		return;
	drop_cut_character(message);
	free(fault->message);
	fault->message = must(strdup(message));
}
