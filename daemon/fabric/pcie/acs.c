// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A switch port with ACS redirect sends a GPU's traffic to a NIC on the same switch up to the root
 * port. An IOMMU needs that to isolate devices, so it is shown, and is no fault.
 */
#include "fabric/pcie/pcie.h"
#include "model/pcie-acs.h"
#include "output/describe.h"

static void add_redirect(json_object *redirects, const struct device *nic, const struct vec *ports)
{
	json_object *redirect = json_append(redirects, json_new()), *list;
	const char *port;

	json_add_string(redirect, "nic", nic->record.id);
	list = json_add_array(redirect, "ports");
	vec_for_each(port, ports)
		json_append(list, json_object_new_string(port));
}

void pcie_describe_acs(json_object *object, const struct node *node, const struct device *gpu)
{
	json_object *redirects = NULL;
	const struct device *nic;
	bool known = true;

	if (gpu->record.kind != GPULINK_KIND_GPU || !gpu->judged)
		return;
	node_for_each_kind(nic, node, GPULINK_KIND_NIC) {
		_cleanup_(vec_release) struct vec ports = {};

		if (!nic->judged || !devices_share_root_port(gpu, nic))
			continue;
		/* A guest's switches are made up. */
		if (node->hosting == HOSTING_GUEST) {
			describe_unobserved(object, GPULINK_READER_PCIE, "acs",
					    GPULINK_GAP_CAUSE_UNSUPPORTED,
					    "it is set by the host of this virtual machine");
			return;
		}

		known &= find_redirecting_ports(gpu, nic, &ports);
		if (!ports.count)
			continue;
		redirects = redirects ?: json_add_array(object, "acs_redirects");
		add_redirect(redirects, nic, &ports);
	}
	if (!known)
		describe_unobserved(
			object, GPULINK_READER_PCIE, "acs", GPULINK_GAP_CAUSE_DENIED,
			"gpulinkd.service reads only the ports that it found at its start");
}
