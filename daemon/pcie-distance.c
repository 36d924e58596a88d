// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* How far apart two devices are on PCIe, from the ports above each. */
#include "model.h"

/* The ports nearest to the device and to the root. Empty where a hypervisor hides them. */
struct ancestry {
	const char *nearest, *root;
};

static struct ancestry ancestry_of(const struct device *device)
{
	struct ancestry ancestry = { "", "" };
	const struct link *link;

	vec_for_each(link, &device->links) {
		if (link->record.type != GPULINK_LINK_TYPE_PCIE || !link->listed)
			continue;
		ancestry.root = link->seen.peer_device;
		if (!ancestry.nearest[0])
			ancestry.nearest = ancestry.root;
	}
	return ancestry;
}

/* The downstream ports of one switch share a bus. */
static bool same_bus(const char *a, const char *b)
{
	const char *slot = strrchr(a, ':');

	return slot && strncmp(a, b, slot - a + 1) == 0;
}

const char *path_pcie_distance(const struct path *path)
{
	const struct gl_device_info *a = &path->ends[0]->info, *b = &path->ends[1]->info;
	struct ancestry above_a = ancestry_of(path->ends[0]), above_b = ancestry_of(path->ends[1]);

	if (!a->host_bridge[0] || !b->host_bridge[0])
		return "";
	if (above_a.root[0] && gl_streq(above_a.root, above_b.root))
		return same_bus(above_a.nearest, above_b.nearest) ? "PIX" : "PXB";
	if (a->numa_node != b->numa_node)
		return "SYS";
	return gl_streq(a->host_bridge, b->host_bridge) ? "PHB" : "NODE";
}
