// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Compiles only if what the load declares agrees with NVIDIA's cuda.h. */

/* The header then declares every function under the name that the library exports. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include "cuda-abi.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define ERROR(name) SAME(CUDA_ABI_ERROR_##name, CUDA_ERROR_##name)
#define CONSTANT(name) SAME(CUDA_ABI_##name, CU_##name)

ERROR(OUT_OF_MEMORY);
ERROR(STUB_LIBRARY);
ERROR(DEVICE_UNAVAILABLE);
ERROR(NO_DEVICE);
ERROR(NOT_READY);
ERROR(PEER_ACCESS_ALREADY_ENABLED);
ERROR(SYSTEM_NOT_READY);
ERROR(SYSTEM_DRIVER_MISMATCH);
CONSTANT(DEVICE_ATTRIBUTE_INTEGRATED);
CONSTANT(DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES);
CONSTANT(DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED);
CONSTANT(EVENT_DEFAULT);
CONSTANT(MEMHOSTALLOC_PORTABLE);
CONSTANT(STREAM_NON_BLOCKING);

SAME(0, CUDA_SUCCESS);
SAME(sizeof(int), sizeof(CUresult));
SAME(sizeof(struct cuda_uuid), sizeof(CUuuid));

#define cuda_context struct CUctx_st
#define cuda_stream struct CUstream_st
#define cuda_event struct CUevent_st
#define cuda_uuid CUuuid_st

#define SIGNATURE(name, ...) \
	_Static_assert(__builtin_types_compatible_p(typeof(name), CUresult(__VA_ARGS__)), #name);
CUDA_FUNCTIONS(SIGNATURE)
