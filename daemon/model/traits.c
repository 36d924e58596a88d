// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/fabric.h"

const struct kind_traits *kind_traits(u32 kind)
{
	static const struct kind_traits kinds[GL_KIND_MAX + 1] = {
		[GPULINK_KIND_GPU] = {
			.aspects = OF_PCIE | OF(TOPOLOGY) | OF_LINKS,
			.uplink_rank = 2,
			.needs_driver = true,
			.slows_when_idle = true,
		},
		[GPULINK_KIND_SWITCH] = {
			.aspects = OF_PCIE,
			.far_end = true,
			.passive = true,
		},
		[GPULINK_KIND_CPU] = {
			.far_end = true,
			.passive = true,
		},
		[GPULINK_KIND_NIC] = {
			.aspects = OF_PCIE | OF_LINKS | OF(CONGESTION),
			.uplink_rank = 1,
			.needs_driver = true,
		},
		[GPULINK_KIND_CXL] = {
			.aspects = OF_PCIE,
			.uplink_rank = 1,
			.found_late = true,
		},
	};

	return &GL_ROW(kinds, kind);
}

const struct reader_traits *reader_traits(u32 reader)
{
	static const struct reader_traits none;
	const struct fabric_ops *fabric;

	if (reader <= GL_READER_MAX)
		for_each_fabric(fabric, readers[reader])
			return fabric->readers[reader];
	return &none;
}

const struct reader_traits *vendor_reader_traits(u32 vendor)
{
	u32 reader = GL_READER_MAX;

	while (reader && (!vendor || reader_traits(reader)->vendor != vendor))
		reader--;
	return reader_traits(reader);
}

u32 kind_finder(u32 kind)
{
	for (u32 reader = 1; kind && reader <= GL_READER_MAX; reader++)
		if (reader_traits(reader)->finds_kind == kind)
			return reader;
	return GPULINK_READER_PCIE;
}

const struct gap_traits *gap_traits(const struct gl_gap *gap)
{
	static const struct gap_traits none;
	const struct fabric_ops *fabric;

	for_each_fabric(fabric, gaps)
		for (const struct gap_traits *traits = fabric->gaps; traits->source; traits++)
			if (gl_streq(traits->source, gap->source))
				return traits;
	return &none;
}
