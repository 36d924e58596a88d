/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What can and cannot be seen of a device. */
#ifndef GPULINK_COVERAGE_H
#define GPULINK_COVERAGE_H

#include "model.h"

enum aspect {
	ASPECT_PRESENCE,
	ASPECT_PCIE_LINKS,
	ASPECT_PCIE_ERRORS,
	ASPECT_TOPOLOGY,
	ASPECT_LINK_STATE,
	ASPECT_LINK_TRAFFIC,
	ASPECT_LINK_ERRORS,
	ASPECTS,
};

struct coverage {
	const char *status; /* observed, unsupported, denied or stale */
	char detail[2 * GL_TEXT_SIZE];
};

const char *aspect_name(enum aspect aspect);

/* Of a switch, only what PCIe shows applies; of a device that is not on the bus, nothing. */
enum aspect device_aspects(const struct device *device);

struct coverage coverage_of(const struct node *node, const struct device *device,
			    enum aspect aspect);

#endif
