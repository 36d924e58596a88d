/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_JUDGE_POD_H
#define GPULINK_JUDGE_POD_H

#include "model/model.h"

void judge_pods(struct node *node);

/* Takes the GPU's pod as it is now for the baseline, for it and for its siblings in that pod. */
void pod_accept(struct node *node, struct device *gpu);

/* The members that its baseline has; none if it is not expected in a pod. */
struct gl_pod_members pod_expected(const struct device *gpu);

#endif
