// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/names.h>

#include "fabric/ualink/ualink.h"
#include "output/metrics-output.h"

#define POD (&device->info.ualink)

void ualink_put_metrics(struct output *out, const struct node *node)
{
	const struct device *device;

	DEVICE_FAMILY("ualink_info", "gauge", "The GPU's place in a UALink pod.", POD->state, 1,
		      "type", gl_ualink_type_name(POD->type), "state",
		      gl_ualink_state_name(POD->state), "accelerator", INDEX_TEXT(POD->accelerator),
		      "ppod", POD->ppod, "vpod", INDEX_TEXT(POD->vpod ?: GL_NO_INDEX));
	DEVICE_FAMILY("ualink_active", "gauge", "1 if the GPU is active in a virtual pod.",
		      POD->state, POD->state == GPULINK_UALINK_STATE_ACTIVE);
	DEVICE_FAMILY("ualink_ppod_size", "gauge", "Accelerators in the GPU's physical pod.",
		      POD->ppod_size, POD->ppod_size);
	DEVICE_FAMILY("ualink_members", "gauge", "Active accelerators in the GPU's virtual pod.",
		      POD->state, gl_pod_count(&POD->members));
	DEVICE_FAMILY("ualink_baseline_members", "gauge", "How many of those are expected.",
		      device->record.pod[0], pod_count_expected(device));
}
