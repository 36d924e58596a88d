/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Warnings and silences are timed by the wall clock, since they outlast a boot.
 * Setting that clock must neither end a warning nor prolong a silence.
 */
#pragma once

#include "base/clock.h"
#include "model/node.h"

/* Slewing moves both clocks, so a smaller step is only the delay between reading them. */
#define MIN_CLOCK_STEP_USEC ((s64)USEC_PER_SEC)

/* Call with the new clock readings, before they are stored in node->time. */
void node_follow_clock_step(struct node *node, s64 boottime_ns, s64 realtime_ns);
