/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Graphviz would shuffle the GPUs, and differently after each fault, so places are chosen here. */
#ifndef GPULINK_CTL_LAYOUT_H
#define GPULINK_CTL_LAYOUT_H

#include "ctl/client/view.h"

/*
 * Puts the GPUs in order, in a @ring or a row, and the rest in tiers around them: switches below
 * a row, and all else above. @nodes maps ids to { kind }, and each is given "x" and "y" in
 * inches. @edges is a list of { from, to }.
 */
void lay_out(json_object *nodes, json_object *edges, bool ring);

#endif
