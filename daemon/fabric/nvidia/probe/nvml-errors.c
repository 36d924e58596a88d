// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What NVML's result codes mean for a report. */
#include "fabric/nvidia/probe/nvml-reader.h"

static const struct {
	u32 result;
	u32 cause;
	const char *text;
} reasons[] = {
#define REASON(result, cause, text)                                \
	{                                                          \
		NV_ERROR_##result, GPULINK_GAP_CAUSE_##cause, text \
	}
	REASON(UNINITIALIZED, FAILED, "the library has lost its session"),
	REASON(NOT_SUPPORTED, UNSUPPORTED, "not supported"),
	REASON(NO_PERMISSION, DENIED, "no permission"),
	REASON(OPERATING_SYSTEM, DENIED, "no permission to open the device"),
	REASON(NOT_FOUND, FAILED, "GPU not found"),
	REASON(GPU_NOT_FOUND, FAILED, "GPU not found"),
	REASON(DRIVER_NOT_LOADED, FAILED, "driver not loaded"),
	REASON(LIB_RM_VERSION_MISMATCH, FAILED, "library/driver version mismatch"),
	REASON(FUNCTION_NOT_FOUND, UNSUPPORTED, "the library is too old"),
	REASON(GPU_IS_LOST, FAILED, "the GPU is lost"),
	REASON(RESET_REQUIRED, FAILED, "the GPU needs a reset"),
	REASON(TIMEOUT, BUSY, "timed out"),
	REASON(NOT_READY, BUSY, "the driver is not ready"),
	REASON(MEMORY, FAILED, "out of memory"),
	REASON(NO_DATA, FAILED, "no usable value"),
#undef REASON
};

void nvml_explain(struct gl_gap *gap, const char *what, u32 result)
{
	u32 cause = GPULINK_GAP_CAUSE_FAILED;
	const char *text = "failed";

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		if (reasons[i].result == result) {
			cause = reasons[i].cause;
			text = reasons[i].text;
		}
	}
	gl_gap_explain(gap, "nvml", cause, "%s: %s (NVML error %u)", what, text, result);
}

/* An older GPU may reject a newer field as an invalid argument. */
bool nvml_unsupported(u32 result)
{
	return result == NV_ERROR_NOT_SUPPORTED || result == NV_ERROR_INVALID_ARGUMENT ||
	       result == NV_ERROR_FUNCTION_NOT_FOUND || result == NV_ERROR_DEPRECATED ||
	       result == NV_ERROR_ARGUMENT_VERSION_MISMATCH;
}

bool nvml_check(struct nvml_gpu *gpu, const char *what, u32 result)
{
	if (result == NV_SUCCESS || nvml_unsupported(result))
		return result == NV_SUCCESS;

	gpu->lost |= result == NV_ERROR_GPU_IS_LOST;
	gpu->session_ended |= result == NV_ERROR_UNINITIALIZED ||
			      result == NV_ERROR_DRIVER_NOT_LOADED ||
			      result == NV_ERROR_LIB_RM_VERSION_MISMATCH;
	nvml_explain(&gpu->gap, what, result);
	return false;
}

bool nvml_check_final(struct nvml_gpu *gpu, const char *what, u32 result)
{
	return nvml_check(gpu, what, result) || nvml_unsupported(result);
}
