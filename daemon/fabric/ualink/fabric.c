// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* UALink pods. The amdgpu reader reports a GPU's place in one. */
#include "fabric/ualink/ualink.h"

const struct fabric_ops ualink_fabric = {
	.judge = ualink_judge,
	.accept = ualink_accept,
	.describe_device[AFTER_ALL_KEYS] = ualink_describe_device,
	.put_device_metrics = ualink_put_metrics,
};
