// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What vendors publish for one link, beside what their drivers report for it. */
#include "cost/bandwidth.h"

#define MB 1000000ULL

/* A generation is told by its rate, which unlike its version outlasts a lost GPU. */
static const struct {
	u32 type;
	struct link_rating rating;
} by_rate[] = {
	{ GPULINK_LINK_TYPE_NVLINK, { 20000 * MB, 20000 * MB } }, /* P100 */
	{ GPULINK_LINK_TYPE_NVLINK, { 25781 * MB, 25000 * MB } }, /* V100 */
	{ GPULINK_LINK_TYPE_NVLINK, { 25000 * MB, 25000 * MB } }, /* A100 */
	{ GPULINK_LINK_TYPE_NVLINK, { 26562 * MB, 25000 * MB } }, /* Hopper */
	{ GPULINK_LINK_TYPE_NVLINK, { 53125 * MB, 50000 * MB } }, /* Blackwell */
	{ GPULINK_LINK_TYPE_NVLINK, { 41000 * MB, 50000 * MB } }, /* Rubin */
	{ GPULINK_LINK_TYPE_C2C, { 44712 * MB, 45000 * MB } },
};

/* Many kernels report no rate for xGMI, and have KFD say 50 GB/s of every part. */
static const struct {
	u16 products[6];
	bool to_cpu;
	struct link_rating rating;
} xgmi_parts[] = {
	{ { 0x7408, 0x740c, 0x740f }, false, { 50000 * MB, 50000 * MB } }, /* MI200 */
	{ { 0x7408 }, true, { 36000 * MB, 36000 * MB } },
	{ { 0x74a0, 0x74a1, 0x74a5, 0x74a9, 0x74b5 },
	  false,
	  { 64000 * MB, 64000 * MB } },				   /* MI300 */
	{ { 0x75a0, 0x75a3 }, false, { 72000 * MB, 76800 * MB } }, /* MI350 */
};

static struct link_rating xgmi_rating(u32 product, bool to_cpu)
{
	for (size_t i = 0; i < ARRAY_SIZE(xgmi_parts); i++)
		for (const u16 *known = xgmi_parts[i].products; *known; known++)
			if (*known == product && xgmi_parts[i].to_cpu == to_cpu)
				return xgmi_parts[i].rating;
	return (struct link_rating){};
}

struct link_rating link_rating(u32 product, u32 type, bool to_cpu, u64 reported)
{
	if (type == GPULINK_LINK_TYPE_XGMI) {
		struct link_rating rating = xgmi_rating(product, to_cpu);

		if (rating.payload)
			rating.signalling = max(rating.signalling, reported);
		return rating;
	}

	/* Drivers round the last megabyte either way. */
	for (size_t i = 0; i < ARRAY_SIZE(by_rate); i++)
		if (by_rate[i].type == type && reported + MB >= by_rate[i].rating.signalling &&
		    reported <= by_rate[i].rating.signalling + MB)
			return (struct link_rating){ reported, by_rate[i].rating.payload };
	return (struct link_rating){};
}
