/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The best route between two GPUs. */
#pragma once

#include <gpulink/paths.h>

#include "model/device.h"

struct path_record {
	char device[GL_ID_SIZE], peer[GL_ID_SIZE];
	/* The best that has been seen */
	u32 type, hops, links, driver_weight;
	u32 accepted; /* while set, only what is seen working raises the baseline */
	u32 former_hops, former_links, former_weight; /* before the acceptance; 0 hops if unknown */
	/* The route that the driver last reported, kept while it reports none */
	u32 route_type, route_weight, route_hops, route_links;
	u64 route_bandwidth;
};

struct path {
	struct path_record record, saved;
	char id[SUBJECT_SIZE];
	struct device *ends[2];
	struct reputation reputation;

	struct path_expectation expected;
	struct gl_path current;
	struct gl_path judged; /* the expected links, less only the failed ones */
	bool route_reported;
	bool refused; /* the driver allows no peer-to-peer access */
	struct state_block *states;
};

u32 path_baseline_weight(const struct path *path);
/* As nvidia-smi names it: PIX, PXB, PHB, NODE or SYS. Empty if it is not known. */
const char *path_pcie_distance(const struct path *path);
