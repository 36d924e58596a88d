/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Warnings and silences are timed by the wall clock, since they outlast a boot.
 * Setting that clock must neither end a warning nor prolong a silence.
 */
#ifndef GPULINK_CLOCK_STEP_H
#define GPULINK_CLOCK_STEP_H

#include "model/node.h"

/* Call with the new readings, before the node's time moves on to them. */
void node_follow_clock_step(struct node *node, s64 boottime_ns, s64 realtime_ns);

#endif
