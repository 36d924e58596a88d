/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Runs one gpulink-probe, and restarts it when it dies. */
#ifndef GPULINK_SOURCE_PROBE_CHILD_H
#define GPULINK_SOURCE_PROBE_CHILD_H

#include "source/source.h"

struct probe_child;

/* SIGCHLD must be blocked. */
struct probe_child *probe_child_new(sd_event *loop, const struct config *config,
				    unsigned long reader_mask, const struct source_events *events,
				    void *userdata);
void probe_child_free(struct probe_child *probe);

void probe_child_start(struct probe_child *probe);
void probe_child_stop(struct probe_child *probe);

/* Also true for a probe that has been stopped but not yet reaped. */
bool probe_child_exists(const struct probe_child *probe);

/* The bus has changed. @rebound, unless NULL, is a device whose driver has come or gone. */
void probe_child_rescan(struct probe_child *probe, const char *rebound);
void probe_child_sample(struct probe_child *probe, const char *device);

/* Copies the probe's last failure, or "", to the source errors of its readers in @node. */
void probe_child_copy_error(const struct probe_child *probe, struct node *node);

#endif
