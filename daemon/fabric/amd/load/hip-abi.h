/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The part of HIP that the load uses. tests/load checks it against hip_runtime_api.h. */
#pragma once

#include <gpulink/base.h>

enum {
	HIP_ABI_ERROR_OUT_OF_MEMORY = 2,
	HIP_ABI_ERROR_NO_DEVICE = 100,
	HIP_ABI_ERROR_NOT_READY = 600,
	HIP_ABI_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704,

	HIP_ABI_DEVICE_ATTRIBUTE_INTEGRATED = 16,

	HIP_ABI_HOST_MALLOC_DEFAULT = 0,
	HIP_ABI_MEMCPY_DEFAULT = 4,
	HIP_ABI_STREAM_NON_BLOCKING = 1,
};

typedef void hip_stream, hip_event;

/* Each returns an error. */
#define HIP_FUNCTIONS(F)                                                   \
	F(hipRuntimeGetVersion, int *)                                     \
	F(hipGetDeviceCount, int *)                                        \
	F(hipDeviceGetPCIBusId, char *, int, int)                          \
	F(hipDeviceGetAttribute, int *, u32, int)                          \
	F(hipDeviceCanAccessPeer, int *, int, int)                         \
	F(hipSetDevice, int)                                               \
	F(hipDeviceEnablePeerAccess, int, u32)                             \
	F(hipMemGetInfo, size_t *, size_t *)                               \
	F(hipMalloc, void **, size_t)                                      \
	F(hipHostMalloc, void **, size_t, u32)                             \
	F(hipStreamCreateWithFlags, hip_stream **, u32)                    \
	F(hipEventCreate, hip_event **)                                    \
	F(hipMemcpyAsync, void *, const void *, size_t, u32, hip_stream *) \
	F(hipMemsetAsync, void *, int, size_t, hip_stream *)               \
	F(hipEventRecord, hip_event *, hip_stream *)                       \
	F(hipEventQuery, hip_event *)                                      \
	F(hipEventElapsedTime, float *, hip_event *, hip_event *)

/* Each returns a string. */
#define HIP_TEXT_FUNCTIONS(F) F(hipGetErrorName, u32)
