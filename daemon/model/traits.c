// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/traits.h"

#define OF(aspect) BIT(ASPECT_##aspect)
#define OF_PCIE (OF(PRESENCE) | OF(PCIE_LINKS) | OF(PCIE_ERRORS))
#define OF_LINKS (OF(LINK_STATE) | OF(LINK_TRAFFIC) | OF(LINK_ERRORS))

#define AT_MOST(lanes, gigabytes) .max_lanes = (lanes), .max_bandwidth = (gigabytes)*1000000000ULL

/* Row 0 is blank, and stands for a value from a newer store or module. */
#define ROW(table, value) (&(table)[(value) < ARRAY_SIZE(table) ? (value) : 0])

const struct kind_traits *kind_traits(u32 kind)
{
	static const struct kind_traits kinds[GL_KIND_MAX + 1] = {
		[GPULINK_KIND_GPU] = {
			.found_by = GPULINK_READER_PCIE,
			.aspects = OF_PCIE | OF(TOPOLOGY) | OF_LINKS,
			.uplink_rank = 2,
			.needs_driver = true,
			.slows_when_idle = true,
		},
		[GPULINK_KIND_SWITCH] = {
			.found_by = GPULINK_READER_PCIE,
			.aspects = OF_PCIE,
			.far_end = true,
			.passive = true,
		},
		[GPULINK_KIND_CPU] = {
			.found_by = GPULINK_READER_PCIE,
			.far_end = true,
			.passive = true,
		},
		[GPULINK_KIND_NIC] = {
			.found_by = GPULINK_READER_RDMA,
			.aspects = OF_PCIE | OF_LINKS | OF(CONGESTION),
			.uplink_rank = 1,
			.needs_driver = true,
		},
		[GPULINK_KIND_CXL] = {
			.found_by = GPULINK_READER_PCIE,
			.aspects = OF_PCIE,
			.uplink_rank = 1,
			.found_late = true,
		},
	};

	return ROW(kinds, kind);
}

const struct reader_traits *reader_traits(u32 reader)
{
	static const struct reader_traits readers[GL_READER_MAX + 1] = {
		[GPULINK_READER_PCIE] = { .knows_cabling = true },
		[GPULINK_READER_AMDGPU] = { .reports_hive = true,
					    .knows_cabling = true,
					    .vendor = 0x1002 },
		[GPULINK_READER_RDMA] = { .knows_cabling = true },
		[GPULINK_READER_ETHERNET] = { .reads_by_name = true },
		[GPULINK_READER_NVML] = { .lists_dead_ports = true,
					  .holds_driver = true,
					  .vendor = 0x10de },
	};

	return ROW(readers, reader);
}

const struct reader_traits *vendor_reader_traits(u32 vendor)
{
	u32 reader = GL_READER_MAX;

	while (reader && (!vendor || reader_traits(reader)->vendor != vendor))
		reader--;
	return reader_traits(reader);
}

const struct link_traits *link_type_traits(u32 type)
{
	static const struct link_traits types[GL_LINK_TYPE_MAX + 1] = {
		[GPULINK_LINK_TYPE_PCIE] = { .uplink = true },
		[GPULINK_LINK_TYPE_XGMI] = { .joins_gpus = true, AT_MOST(16, 256) },
		[GPULINK_LINK_TYPE_NVLINK] = { .joins_gpus = true, AT_MOST(16, 256) },
		[GPULINK_LINK_TYPE_C2C] = { AT_MOST(16, 256) },
		[GPULINK_LINK_TYPE_RDMA] = { .leaves_node = true, AT_MOST(16, 400) },
		[GPULINK_LINK_TYPE_ETHERNET] = { .leaves_node = true, AT_MOST(16, 400) },
	};

	return ROW(types, type);
}

const struct gap_traits *gap_traits(const struct gl_gap *gap)
{
	static const struct {
		const char *source;
		struct gap_traits traits;
	} gaps[] = {
		{ "", {} },
		{ "pci", { .explains = OF_PCIE } },
		{ "pcie_link", { .explains = OF(PCIE_LINKS) } },
		{ "aer", { .explains = OF(PCIE_ERRORS) } },

		{ "kfd", { .spoils = OF(TOPOLOGY), .shared = true } },
		{ "xgmi_hive_id", { .spoils = OF(TOPOLOGY) } },
		{ "xgmi_hive_info", { .spoils = OF(TOPOLOGY) } },
		{ "xgmi_port_num", { .spoils = OF(TOPOLOGY) } },
		{ "xgmi_num_hops", { .spoils = OF(TOPOLOGY) } },
		{ "xgmi_num_links", { .spoils = OF(TOPOLOGY) } },
		{ "gpu_metrics", { .explains = OF(LINK_STATE) | OF(LINK_TRAFFIC) } },
		{ "ras", { .explains = OF(LINK_ERRORS) } },

		{ "nvml", { .explains = OF(TOPOLOGY) | OF_LINKS } },
		{ "nvml_pace", { .shared = true, .slowed = "NVML" } },

		{ "port_state", { .explains = OF_LINKS } },
		{ "port_counters",
		  { .explains = OF(LINK_TRAFFIC) | OF(LINK_ERRORS) | OF(CONGESTION) } },
		{ "saturated_traffic", { .spoils = OF(LINK_TRAFFIC) } },
		{ "saturated_errors", { .spoils = OF(LINK_ERRORS) } },
		{ "saturated_congestion", { .spoils = OF(CONGESTION) } },
		{ "ethtool", { .explains = OF(CONGESTION) } },
		{ "port_pace", { .shared = true, .slowed = "Reading a NIC" } },
	};
	size_t i = ARRAY_SIZE(gaps) - 1;

	while (i && !gl_streq(gaps[i].source, gap->source))
		i--;
	return &gaps[i].traits;
}

/*
 * Left out: PCIe recoveries, which every change of speed causes; NAKs, which are
 * the replays again; discards and overruns, which are congestion; what FEC corrects,
 * which a healthy link has all the time; CXL's corrected errors, which AER has too.
 */
enum error_grade counter_grade(unsigned int counter)
{
	switch (counter) {
	case GL_COUNTER(AER_CORRECTABLE):
	case GL_COUNTER(PEER_AER_CORRECTABLE):
	case GL_COUNTER(PCIE_REPLAYS):
	case GL_COUNTER(XGMI_CORRECTABLE):
	case GL_COUNTER(REPLAYS):
	case GL_COUNTER(BACK_TO_BACK_REPLAYS):
	case GL_COUNTER(CRC_ERRORS):
	case GL_COUNTER(DATA_CRC_ERRORS):
	case GL_COUNTER(ECC_ERRORS):
	case GL_COUNTER(MALFORMED_PACKETS):
	case GL_COUNTER(RECEIVE_ERRORS):
	case GL_COUNTER(RECEIVE_REMOTE_ERRORS):
	case GL_COUNTER(RECEIVE_GENERAL_ERRORS):
	case GL_COUNTER(INTEGRITY_ERRORS):
	case GL_COUNTER(EFFECTIVE_ERRORS):
	case GL_COUNTER(SYMBOL_ERRORS):
	case GL_COUNTER(FEC_UNCORRECTABLE_BLOCKS):
		return ERRORS_CORRECTED;
	case GL_COUNTER(AER_NONFATAL):
	case GL_COUNTER(PEER_AER_NONFATAL):
	case GL_COUNTER(PCIE_REPLAY_ROLLOVERS):
	case GL_COUNTER(XGMI_DEFERRED):
	case GL_COUNTER(RECOVERIES):
	case GL_COUNTER(RECOVERY_FAILURES):
		return ERRORS_RECOVERED;
	case GL_COUNTER(AER_FATAL):
	case GL_COUNTER(PEER_AER_FATAL):
	case GL_COUNTER(XGMI_UNCORRECTABLE):
	case GL_COUNTER(CXL_UNCORRECTABLE):
		return ERRORS_UNCORRECTED;
	default:
		return ERROR_GRADES;
	}
}
