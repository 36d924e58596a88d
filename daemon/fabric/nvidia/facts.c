// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The modes and memberships that the timeline follows. */
#include "fabric/nvidia/nvidia.h"
#include "judge/excuse.h"

/* A report looks the same whether MIG is off or has never been read. Only a gap tells. */
static enum fact_status read_mig_mode(const struct device *gpu, char value[FACT_SIZE])
{
	const struct feed *feed = &gpu->feeds[GPULINK_READER_NVML];

	if (gpu->record.kind != GPULINK_KIND_GPU || !feed->exists)
		return FACT_UNKNOWN;
	if (device_in_mig_mode(gpu))
		return fact_is(value, "on");
	if (!gpu->links_readable || feed->report.info.flags & GPULINK_REPORT_FLAGS_BLIND)
		return FACT_UNKNOWN;
	for (unsigned int i = 0; i < feed->report.n_gaps; i++)
		if (text_matches(text_of(feed->report.gaps[i].detail), "MIG mode"))
			return FACT_UNKNOWN;
	return fact_is(value, "off");
}

static enum fact_status read_clique(const struct device *gpu, char value[FACT_SIZE])
{
	const struct gl_fabric_info *fabric = &gpu->info.fabric;

	if (!fabric_is_joined(fabric) || fabric->clique == GL_NO_INDEX)
		return FACT_UNKNOWN;
	return fact_is(value, "%s%s%u", fabric->cluster_uuid, fabric->cluster_uuid[0] ? "/" : "",
		       fabric->clique);
}

static enum fact_status read_bandwidth_mode(const struct device *gpu, char value[FACT_SIZE])
{
	const struct gl_fabric_info *fabric = &gpu->info.fabric;

	if (!fabric->state || fabric->bandwidth_mode == GL_NO_INDEX)
		return FACT_UNKNOWN;
	return fabric->bandwidth_mode ? fact_is(value, "%u", fabric->bandwidth_mode) :
					fact_is(value, "full");
}

const struct fact nvidia_facts[] = {
	{ "mig_mode", "partition", "MIG mode", .of_device = read_mig_mode },
	{ "clique", "clique", "clique", .of_device = read_clique },
	{ "bandwidth_mode", "clique", "bandwidth mode", .of_device = read_bandwidth_mode },
	{ "fabric_manager", "clique", "fabric manager", .of_node = nvidia_read_manager },
	{},
};
