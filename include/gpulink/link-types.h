/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What generic code may ask about a type of link, so that it never names one. */
#ifndef GPULINK_LINK_TYPES_H
#define GPULINK_LINK_TYPES_H

#include <gpulink/base.h>

/**
 * struct gl_link_traits - the properties of an enum gpulink_link_type
 * @name: as in sysfs, on the bus and in the metrics
 * @uplink: shared by all devices below it, which are lost when it is down
 * @joins_gpus: it makes paths, unless its peer is a CPU
 * @forwards: a GPU passes on other GPUs' traffic, so a path can take a detour
 * @leaves_node: its peer is a switch outside the node, which cannot be read
 * @rank: of the types that join two GPUs, the highest is the path's; 0 if it carries no path
 * @max_lanes: a reading above this is garbage; 0 if the reader checks that itself
 * @max_bandwidth: the same limit in bytes a second
 */
struct gl_link_traits {
	const char *name;
	bool uplink, joins_gpus, forwards, leaves_node;
	u32 rank;
	u32 max_lanes;
	u64 max_bandwidth;
};

/* A type that this version does not know has none of the traits. */
const struct gl_link_traits *gl_link_traits(u32 type);

static inline bool gl_link_type_outranks(u32 type, u32 other)
{
	return gl_link_traits(type)->rank > gl_link_traits(other)->rank;
}

#endif
