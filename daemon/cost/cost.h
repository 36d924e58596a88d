/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The bandwidth that a problem costs: the affected parts now, against their baseline. */
#pragma once

#include "cost/bandwidth.h"

struct cost {
	const char *of;		       /* the GPU or path whose capacity is given, or NULL */
	const struct figure *capacity; /* or NULL */
	const struct device *member;   /* a GPU of the affected domain, or NULL */
	char summary[256];
};

struct cost problem_cost(const struct node *node, const struct event *problem);
