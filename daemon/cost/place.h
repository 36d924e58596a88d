/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Chooses the best-connected GPUs, by the objective in docs/bandwidth.md. */
#ifndef GPULINK_PLACE_H
#define GPULINK_PLACE_H

#include "model/node.h"

/* It is a GPU on which a job could start now. */
bool device_is_placeable(const struct device *device);

/*
 * Appends @count of @candidates to @chosen, in their order; there must be as many. The choice is
 * exact among up to 20, and otherwise the best that a fixed amount of work has found.
 */
void place(const struct node *node, const struct vec *candidates, unsigned int count,
	   struct vec *chosen);

#endif
