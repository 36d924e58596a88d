/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kernel's and the drivers' tracepoints, heard through BPF. */
#ifndef GPULINK_TRACEPOINTS_H
#define GPULINK_TRACEPOINTS_H

#include <systemd/sd-event.h>

#include "model/coverage.h"
#include "model/trace-record.h"

struct tracepoints;

struct tracepoint_events {
	void (*record)(void *userdata, const struct trace_record *record);
	/* Nothing more is waiting to be read. */
	void (*idle)(void *userdata);
};

/*
 * Never fails: where BPF cannot be used, the coverage says why. Call it once, because it
 * gives up the capabilities that loading takes.
 */
struct tracepoints *tracepoints_new(sd_event *loop, const struct tracepoint_events *events,
				    void *userdata);
void tracepoints_free(struct tracepoints *tracepoints);

/* Replaces the PCI addresses whose records are wanted. Cheap if they are the same. */
void tracepoints_watch(struct tracepoints *tracepoints, const struct vec *addresses);

/*
 * Call once a second, and on a release or resume. Attaches what has become possible,
 * hands over what a storm has left counted, and while @released pins no GPU driver.
 * A storm's sums are one to two seconds old by then.
 */
void tracepoints_sync(struct tracepoints *tracepoints, bool released);

struct coverage tracepoints_coverage(const struct tracepoints *tracepoints, enum trace_kind kind);

/* How many were neither handed over nor counted. */
u64 tracepoints_dropped(const struct tracepoints *tracepoints);

#endif
