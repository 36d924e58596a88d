/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a problem costs: how the things that it touches stand now, against their baseline. */
#ifndef GPULINK_COST_H
#define GPULINK_COST_H

#include "model/node.h"
#include "cost/bandwidth.h"

struct cost {
	const char *of;		       /* the GPU or path whose capacity is given, or NULL */
	const struct figure *capacity; /* or NULL */
	const struct device *member;   /* of the domain that it bears on, or NULL */
	char summary[256];
};

struct cost problem_cost(const struct node *node, const struct event *problem);

#endif
