// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* PCIe, and CXL on top of it. The reader is in kmod/portable/pcie. */
#include "fabric/pcie/pcie.h"
#include "model/identity.h"
#include "portable/sysfs/pci.h"

static const struct reader_traits reader = { .knows_cabling = true };

static const struct gap_traits gaps[] = {
	{ "pci", .explains = OF_PCIE },
	{ "pcie_link", .explains = OF(PCIE_LINKS) },
	{ "aer", .explains = OF(PCIE_ERRORS) },
	{ "aer_control", .spoils = OF(PCIE_ERRORS), .shared = true },
	{},
};

static const struct topic *const topics[] = { &aer_topic,  &firmware_topic, &cxl_topic,
					      &port_topic, &probe_topic,    NULL };

/* A store may hold FPGAs from when they were taken for GPUs. They would count as lost. */
static void forget_other_accelerators(struct node *node)
{
	for (unsigned int i = node->devices.count; i--;) {
		struct device *device = node->devices.items[i];

		if (device->record.kind == GPULINK_KIND_GPU &&
		    !device->feeds[GPULINK_READER_PCIE].exists &&
		    gl_pci_is_other_accelerator(device->record.vendor, device->record.product))
			node_remove_device(node, device, "The device is no GPU");
	}
}

const struct fabric_ops pcie_fabric = {
	.readers[GPULINK_READER_PCIE] = &reader,
	.gaps = gaps,
	.topics = topics,
	.decode_line = pcie_decode_line,
	.decode_message = pcie_decode_message,
	.decode_trace = pcie_decode_trace,
	.assign_roles = forget_other_accelerators,
	.judge = pcie_count_firmware_errors,
	.describe_device[AFTER_ALL_KEYS] = pcie_describe_acs,
};
