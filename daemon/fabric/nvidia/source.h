/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Runs the NVML reader's probe while any GPU is bound to nvidia, and mirrors its
 * reports into the module.
 */
#ifndef GPULINK_NVML_SOURCE_H
#define GPULINK_NVML_SOURCE_H

#include "source/module-client.h"

struct nvml_source;

/* *@module is looked at for each report, and may be NULL. */
struct nvml_source *nvml_source_new(sd_event *loop, struct node *node,
				    struct module_client *const *module,
				    void (*changed)(void *userdata), void *userdata);
void nvml_source_free(struct nvml_source *source);

/* Starts, stops or restarts the probe as the model requires. */
void nvml_source_sync(struct nvml_source *source);

void nvml_source_sample(struct nvml_source *source, const char *device);

/* Whether a process exists that may have the driver open. */
bool nvml_source_holds_driver(const struct nvml_source *source);

#endif
