/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Rate limiting of trace records in the kernel. Time is cut into windows, each with its own
 * tallies. The daemon removes a tally only long after its window has ended, so that no program can
 * still be adding to it.
 */
#pragma once

#include "model/trace-record.h"

/* How many records of one shape are delivered at once in each window. The rest are counted. */
#define STORM_BURST 4
/* A multiple of the page size, also where that is 64 KiB. */
#define STORM_RING_SIZE 65536
#define STORM_MAX_SHAPES 1024
#define STORM_MAX_FAMILIES 256

#define TRACE_MAX_WATCHED 1024

/* With @shape 0, this is the key of a family: all records of one device, code and severity. */
struct storm_key {
	char device[TRACE_DEVICE_SIZE];
	__u32 window;
	__u32 kind;
	__u32 code;
	__u16 severity;
	__u16 is_fatal;
	__u64 shape; /* a hash of the text, up to its dump of registers */
};

struct storm_tally {
	struct trace_record held; /* the text of the first record, and the time of the last */
	__u32 delivered;
	__u32 family_seen;
};
