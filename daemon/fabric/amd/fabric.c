// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* xGMI. The reader is in kmod/portable/amdgpu. */
#include "fabric/amd/amd.h"

#define MB 1000000ULL

static const struct reader_traits reader = {
	.vendor = VENDOR_AMD,
	.reports_hive = true,
	.knows_cabling = true,
	.lists_cpu_routes = true,
	.virtual_counts_lag = true,
	.hidden_link_type = GPULINK_LINK_TYPE_XGMI,
	.whole_mode = "SPX",
	.runtime = "hip",
	.least_copy_percent = 50, /* 70 to 78 are published, and AMD passes an MI300X at 53 */
};

static const struct gap_traits gaps[] = {
	{ "kfd", .spoils = OF(TOPOLOGY), .shared = true },
	{ "xgmi_hive_id", .spoils = OF(TOPOLOGY) },
	{ "xgmi_hive_info", .spoils = OF(TOPOLOGY) },
	{ "xgmi_port_num", .spoils = OF(TOPOLOGY) },
	{ "xgmi_num_hops", .spoils = OF(TOPOLOGY) },
	{ "xgmi_num_links", .spoils = OF(TOPOLOGY) },
	{ "gpu_metrics", .explains = OF(LINK_STATE) | OF(LINK_TRAFFIC) },
	{ "firmware_metrics", .explains = OF(LINK_TRAFFIC) },
	{ "ras", .explains = OF(LINK_ERRORS) },
	{},
};

static const struct topic *const topics[] = { &amdgpu_topic, NULL };

/* Many kernels report no rate for xGMI, and their KFD claims 50 GB/s for every product. */
static const struct {
	u16 products[12];
	bool to_cpu;
	struct link_rating rating;
} xgmi_parts[] = {
	{ { 0x7408, 0x740c, 0x740f, 0x7410 }, false, { 50000 * MB, 50000 * MB } }, /* MI200 */
	{ { 0x7408 }, true, { 36000 * MB, 36000 * MB } },
	{ { 0x74a0, 0x74a1, 0x74a2, 0x74a5, 0x74a8, 0x74a9, 0x74b5, 0x74b6, 0x74b9, 0x74bc,
	    0x74bd },
	  false,
	  { 64000 * MB, 64000 * MB } },						   /* MI300 */
	{ { 0x75a0, 0x75a3, 0x75b0, 0x75b3 }, false, { 72000 * MB, 76800 * MB } }, /* MI350 */
};

static struct link_rating rate_link(u32 product, u32 type, bool to_cpu, u64 reported)
{
	for (size_t i = 0; type == GPULINK_LINK_TYPE_XGMI && i < ARRAY_SIZE(xgmi_parts); i++) {
		const struct link_rating *rating = &xgmi_parts[i].rating;

		for (const u16 *known = xgmi_parts[i].products; *known; known++)
			if (*known == product && xgmi_parts[i].to_cpu == to_cpu)
				return (struct link_rating){ max(rating->signalling, reported),
							     rating->payload };
	}
	return (struct link_rating){};
}

static enum fact_status read_partition_mode(const struct device *gpu, char value[FACT_SIZE])
{
	const char *mode = gpu->feeds[GPULINK_READER_AMDGPU].report.info.partition_mode;

	return mode[0] ? fact_is(value, "%s", mode) : FACT_UNKNOWN;
}

static enum fact_status read_hive(const struct device *gpu, char value[FACT_SIZE])
{
	const struct gl_device_info *info = &gpu->feeds[GPULINK_READER_AMDGPU].report.info;

	if (info->hive)
		return fact_is(value, "%llu", info->hive);
	return info->flags & GPULINK_REPORT_FLAGS_HIVE_KNOWN ? fact_is(value, "none") :
							       FACT_UNKNOWN;
}

static const struct fact facts[] = {
	{ "partition_mode", "partition", "partition mode", .of_device = read_partition_mode },
	{ "hive", "clique", "hive", .of_device = read_hive },
	{},
};

const struct fabric_ops amd_fabric = {
	.readers[GPULINK_READER_AMDGPU] = &reader,
	.gaps = gaps,
	.topics = topics,
	.decode_line = amd_decode_line,
	.decode_message = amd_decode_message,
	.facts = facts,
	.rate_link = rate_link,
};
