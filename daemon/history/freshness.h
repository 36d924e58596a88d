/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Whether the counters are fresh enough for a job's mark. */
#pragma once

#include "model/node.h"

/* Drops are left out, since gpulink counts those itself. */
bool has_hardware_counter(const u64 counters[GL_COUNTERS]);

/* A device that is being read, but has not been since @asked_ns; or NULL. */
const struct device *find_unsampled(const struct node *node, s64 asked_ns);
/* The same, or one with counters that even a sample leaves as they were. */
const struct device *find_lagging(const struct node *node, s64 asked_ns);
