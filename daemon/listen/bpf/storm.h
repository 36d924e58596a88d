/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How a storm is counted in the kernel. Time is cut into windows, and each has tallies of its
 * own. The daemon takes a tally away only when its window is long past, so none is lost to a
 * program that is still adding to it.
 */
#ifndef GPULINK_BPF_STORM_H
#define GPULINK_BPF_STORM_H

#include "model/trace-record.h"

/* How many alike pass at once in each window. */
#define STORM_BURST 4
/* A multiple of the page size, also where that is 64 KiB. */
#define STORM_RING_SIZE 65536
#define STORM_MAX_SHAPES 1024
#define STORM_MAX_FAMILIES 256

#define TRACE_MAX_WATCHED 1024

/* Without the shape, it is the key of a family: all that share a device, a code and a severity. */
struct storm_key {
	char device[TRACE_DEVICE_SIZE];
	__u32 window;
	__u32 kind;
	__u32 code;
	__u16 severity;
	__u16 says_fatal;
	__u64 shape; /* a hash of the text, up to its dump of registers */
};

struct storm_tally {
	struct trace_record held; /* the first one's text, and the last one's time */
	__u32 passed;
	__u32 family_heard;
};

#endif
