/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_TIMEWARP_COMMANDS_H
#define GPULINK_TIMEWARP_COMMANDS_H

#include <json-c/json.h>

struct node;

/* "export" gives the node as a "profile", or else the "refusal". */
void obey_export(const struct node *node, json_object *reply);

#endif
