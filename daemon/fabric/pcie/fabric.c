// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* PCIe, and CXL on top of it. The reader is in kmod/portable/pcie. */
#include "fabric/pcie/pcie.h"

static const struct reader_traits reader = { .knows_cabling = true };

static const struct gap_traits gaps[] = {
	{ "pci", .explains = OF_PCIE },
	{ "pcie_link", .explains = OF(PCIE_LINKS) },
	{ "aer", .explains = OF(PCIE_ERRORS) },
	{},
};

static const struct topic *const topics[] = { &aer_topic, &cxl_topic, &port_topic, &probe_topic,
					      NULL };

const struct fabric_ops pcie_fabric = {
	.readers[GPULINK_READER_PCIE] = &reader,
	.gaps = gaps,
	.topics = topics,
	.decode_line = pcie_decode_line,
	.decode_message = pcie_decode_message,
	.decode_trace = pcie_decode_trace,
};
