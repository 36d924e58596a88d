// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Compiles only if what the load declares agrees with AMD's hip_runtime_api.h. */
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

#include "hip-abi.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define CONSTANT(name, theirs) SAME(HIP_ABI_##name, theirs)

CONSTANT(ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory);
CONSTANT(ERROR_NO_DEVICE, hipErrorNoDevice);
CONSTANT(ERROR_NOT_READY, hipErrorNotReady);
CONSTANT(ERROR_PEER_ACCESS_ALREADY_ENABLED, hipErrorPeerAccessAlreadyEnabled);
CONSTANT(DEVICE_ATTRIBUTE_INTEGRATED, hipDeviceAttributeIntegrated);
CONSTANT(HOST_MALLOC_DEFAULT, hipHostMallocDefault);
CONSTANT(MEMCPY_DEFAULT, hipMemcpyDefault);
CONSTANT(STREAM_NON_BLOCKING, hipStreamNonBlocking);

SAME(0, hipSuccess);
SAME(sizeof(int), sizeof(hipError_t));

#define hip_stream struct ihipStream_t
#define hip_event struct ihipEvent_t

#define RETURNS(type, name, ...) \
	_Static_assert(__builtin_types_compatible_p(typeof(name), type(__VA_ARGS__)), #name);
#define SIGNATURE(...) RETURNS(hipError_t, __VA_ARGS__)
#define TEXT_SIGNATURE(...) RETURNS(const char *, __VA_ARGS__)
HIP_FUNCTIONS(SIGNATURE)
HIP_TEXT_FUNCTIONS(TEXT_SIGNATURE)
