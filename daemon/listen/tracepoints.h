/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Listens to the kernel's and the drivers' tracepoints through BPF. */
#pragma once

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
 * Never fails: if BPF cannot be used, the coverage says why. Call it only once, because it drops
 * the capabilities needed for loading.
 */
struct tracepoints *tracepoints_new(sd_event *loop, const struct tracepoint_events *events,
				    void *userdata);
void tracepoints_free(struct tracepoints *tracepoints);

/* Replaces the PCI addresses whose records are wanted. Cheap if they are the same. */
void tracepoints_watch(struct tracepoints *tracepoints, const struct vec *addresses);

/*
 * Call once a second, and on a release or resume. Attaches to tracepoints that have appeared, and
 * detaches from those of GPU drivers while @released. Also delivers the records that were only
 * counted during a storm, which are one to two seconds old by then.
 */
void tracepoints_sync(struct tracepoints *tracepoints, bool released);

struct coverage tracepoints_coverage(const struct tracepoints *tracepoints, enum trace_kind kind);

/* The number of records that were neither delivered nor counted in a tally. */
u64 tracepoints_dropped(const struct tracepoints *tracepoints);
