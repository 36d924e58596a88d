/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Chooses the best-connected GPUs, by the objective in docs/bandwidth.md. */
#pragma once

#include "model/node.h"

/* Whether the device is a GPU on which a job could start now. */
bool device_is_placeable(const struct device *device);

/*
 * Appends @count of @candidates, which must have that many, to @chosen in their order. The choice
 * is optimal for up to 20 candidates, and otherwise the best found within a work limit.
 */
void place(const struct node *node, const struct vec *candidates, unsigned int count,
	   struct vec *chosen);
