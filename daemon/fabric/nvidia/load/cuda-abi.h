/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The part of CUDA's driver API that the load uses. tests/load checks it against cuda.h. */
#pragma once

#include <gpulink/base.h>

enum {
	CUDA_ABI_ERROR_OUT_OF_MEMORY = 2,
	CUDA_ABI_ERROR_STUB_LIBRARY = 34,
	CUDA_ABI_ERROR_DEVICE_UNAVAILABLE = 46,
	CUDA_ABI_ERROR_NO_DEVICE = 100,
	CUDA_ABI_ERROR_NOT_READY = 600,
	CUDA_ABI_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704,
	CUDA_ABI_ERROR_SYSTEM_NOT_READY = 802,
	CUDA_ABI_ERROR_SYSTEM_DRIVER_MISMATCH = 803,

	CUDA_ABI_DEVICE_ATTRIBUTE_INTEGRATED = 18,
	CUDA_ABI_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES = 100,
	CUDA_ABI_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED = 132,

	CUDA_ABI_EVENT_DEFAULT = 0,
	CUDA_ABI_MEMHOSTALLOC_PORTABLE = 1,
	CUDA_ABI_STREAM_NON_BLOCKING = 1,
};

typedef void cuda_context, cuda_stream, cuda_event;

struct cuda_uuid {
	u8 bytes[16];
};

/*
 * Each returns an error. The names are those that the library exports, where one without its _v2 is
 * an older function. cuEventElapsedTime_v2 is left alone, since only CUDA 12.8 brought it.
 */
#define CUDA_FUNCTIONS(F)                                  \
	F(cuGetErrorName, u32, const char **)              \
	F(cuInit, u32)                                     \
	F(cuDriverGetVersion, int *)                       \
	F(cuDeviceGetCount, int *)                         \
	F(cuDeviceGet, int *, int)                         \
	F(cuDeviceGetPCIBusId, char *, int, int)           \
	F(cuDeviceGetUuid_v2, struct cuda_uuid *, int)     \
	F(cuDeviceGetAttribute, int *, u32, int)           \
	F(cuDeviceCanAccessPeer, int *, int, int)          \
	F(cuDevicePrimaryCtxRetain, cuda_context **, int)  \
	F(cuCtxSetCurrent, cuda_context *)                 \
	F(cuCtxEnablePeerAccess, cuda_context *, u32)      \
	F(cuCtxDisablePeerAccess, cuda_context *)          \
	F(cuMemGetInfo_v2, size_t *, size_t *)             \
	F(cuMemAlloc_v2, u64 *, size_t)                    \
	F(cuMemHostAlloc, void **, size_t, u32)            \
	F(cuStreamCreate, cuda_stream **, u32)             \
	F(cuEventCreate, cuda_event **, u32)               \
	F(cuMemcpyAsync, u64, u64, size_t, cuda_stream *)  \
	F(cuMemsetD8Async, u64, u8, size_t, cuda_stream *) \
	F(cuEventRecord, cuda_event *, cuda_stream *)      \
	F(cuEventQuery, cuda_event *)                      \
	F(cuEventElapsedTime, float *, cuda_event *, cuda_event *)
