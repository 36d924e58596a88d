/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The best route between two GPUs. */
#ifndef GPULINK_MODEL_PATH_H
#define GPULINK_MODEL_PATH_H

#include <gpulink/paths.h>

#include "model/device.h"

struct path_record {
	char device[GL_ID_SIZE], peer[GL_ID_SIZE];
	/* The best that has been seen */
	u32 type, hops, links, driver_weight;
	u32 accepted; /* so it improves only by what is seen working */
	u32 former_hops, former_links, former_weight; /* before that; no hops if not known */
	/* What the driver last said, which holds while it says nothing */
	u32 route_type, route_weight, route_hops, route_links;
	u64 route_bandwidth;
};

struct path {
	struct path_record record, saved;
	char id[SUBJECT_SIZE];
	struct device *ends[2];

	struct path_expectation expected;
	struct gl_path current;
	struct gl_path judged; /* with only the failures taken out */
	bool route_reported;
	struct state_block *states;
};

u32 path_baseline_weight(const struct path *path);
/* As nvidia-smi names it: PIX, PXB, PHB, NODE or SYS. Empty if it is not known. */
const char *path_pcie_distance(const struct path *path);

#endif
