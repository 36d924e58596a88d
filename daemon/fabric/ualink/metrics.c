// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/names.h>

#include "fabric/ualink/ualink.h"
#include "output/metrics-output.h"

static void put_info(struct output *out, const struct device *gpu)
{
	const struct gl_ualink_info *ualink = &gpu->info.ualink;
	char accelerator[GL_NAME_SIZE] = "", vpod[GL_NAME_SIZE] = "";

	if (ualink->accelerator != GL_NO_INDEX)
		snprintf(accelerator, sizeof(accelerator), "%u", ualink->accelerator);
	if (ualink->vpod)
		snprintf(vpod, sizeof(vpod), "%u", ualink->vpod);
	series(out,
	       LABELS(DEVICE_LABELS(gpu), "type", gl_ualink_type_name(ualink->type), "state",
		      gl_ualink_state_name(ualink->state), "accelerator", accelerator, "ppod",
		      ualink->ppod, "vpod", vpod),
	       1);
}

void ualink_put_metrics(struct output *out, const struct node *node)
{
	const struct device *gpu;

	family(out, "ualink_info", "gauge", "The GPU's place in a UALink pod.");
	vec_for_each(gpu, &node->devices)
		if (gpu->info.ualink.state)
			put_info(out, gpu);

	family(out, "ualink_active", "gauge", "1 if the GPU is active in a virtual pod.");
	vec_for_each(gpu, &node->devices)
		if (gpu->info.ualink.state)
			series(out, LABELS(DEVICE_LABELS(gpu)),
			       gpu->info.ualink.state == GPULINK_UALINK_STATE_ACTIVE);

	family(out, "ualink_ppod_size", "gauge", "Accelerators in the GPU's physical pod.");
	vec_for_each(gpu, &node->devices)
		if (gpu->info.ualink.ppod_size)
			series(out, LABELS(DEVICE_LABELS(gpu)), gpu->info.ualink.ppod_size);

	family(out, "ualink_members", "gauge", "Active accelerators in the GPU's virtual pod.");
	vec_for_each(gpu, &node->devices)
		if (gpu->info.ualink.state)
			series(out, LABELS(DEVICE_LABELS(gpu)),
			       gl_pod_count(&gpu->info.ualink.members));

	family(out, "ualink_baseline_members", "gauge", "How many of those are expected.");
	vec_for_each(gpu, &node->devices) {
		struct gl_pod_members expected = pod_expected(gpu);

		if (gpu->record.pod[0])
			series(out, LABELS(DEVICE_LABELS(gpu)), gl_pod_count(&expected));
	}
}
