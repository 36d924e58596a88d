// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* UALink pods. The amdgpu reader reports a GPU's place in one. */
#include "fabric/ualink/ualink.h"

/* This is the baseline, which a pod that only falters or forms again leaves as it is. */
static enum fact_status read_pod(const struct device *gpu, char value[FACT_SIZE])
{
	struct gl_pod_members members;
	char ids[GL_POD_TEXT_SIZE];

	if (!gpu->info.ualink.state)
		return FACT_UNKNOWN;
	if (!gpu->record.pod[0])
		return fact_is(value, "none");
	members = pod_expected(gpu);
	gl_pod_format(&members, ids);
	return fact_is(value, "%s (members %s)", gpu->record.pod, ids);
}

static const struct fact facts[] = {
	{ "pod", "clique", "UALink pod", .of_device = read_pod },
	{},
};

const struct fabric_ops ualink_fabric = {
	.judge = ualink_judge,
	.accept = ualink_accept,
	.facts = facts,
	.describe_device[AFTER_ALL_KEYS] = ualink_describe_device,
	.put_device_metrics = ualink_put_metrics,
};
