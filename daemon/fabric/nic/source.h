/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Runs the probe that reads NICs, once the node has any, and mirrors their ports
 * into the module. That probe also reads their PCIe side: the module cannot know
 * which NICs are excluded, or which are of interest.
 */
#ifndef GPULINK_NETWORK_SOURCE_H
#define GPULINK_NETWORK_SOURCE_H

#include "source/module-client.h"

struct network_source;

/* *@module is looked at for each report, and may be NULL. */
struct network_source *network_source_new(sd_event *loop, struct node *node,
					  struct module_client *const *module,
					  void (*changed)(void *userdata), void *userdata);
void network_source_free(struct network_source *source);

/* Starts the probe if it has become needed. */
void network_source_poll(struct network_source *source);
void network_source_rescan(struct network_source *source);
void network_source_sample(struct network_source *source, const char *device);

#endif
