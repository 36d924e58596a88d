/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The one question that goes to NVIDIA's kernel driver, since NVML has no call for it. */
#pragma once

#include <gpulink/base.h>

#define RM_DEVICE "/dev/nvidiactl"

/* Returns an enum gpulink_manager_state, or 0 if the driver of this branch cannot be asked. */
u32 rm_manager_state(unsigned int branch, u64 now_ns);

/* Lets go of the driver. No call may be under way. */
void rm_close(void);
