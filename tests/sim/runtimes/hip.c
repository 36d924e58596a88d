// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A stand-in for libamdhip64.so. Any call starts it, and a thread begins on device 0. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static _Thread_local int current;

static int ready(void)
{
	const char *engines = getenv("HSA_ENABLE_SDMA");

	return start("hip", getenv("ROCR_VISIBLE_DEVICES") ?: getenv("HIP_VISIBLE_DEVICES"),
		     !engines || strcmp(engines, "0") != 0);
}

const char *hipGetErrorName(int error)
{
	static const char *const names[1000] = {
		[OK] = "hipSuccess",
		[INVALID_VALUE] = "hipErrorInvalidValue",
		[OUT_OF_MEMORY] = "hipErrorOutOfMemory",
		[NOT_INITIALIZED] = "hipErrorNotInitialized",
		[NO_DEVICE] = "hipErrorNoDevice",
		[INVALID_DEVICE] = "hipErrorInvalidDevice",
		[INVALID_HANDLE] = "hipErrorInvalidHandle",
		[NOT_READY] = "hipErrorNotReady",
		[ACCESS_ALREADY_ENABLED] = "hipErrorPeerAccessAlreadyEnabled",
		[LAUNCH_FAILED] = "hipErrorLaunchFailure",
	};

	return error >= 0 && error < 1000 && names[error] ? names[error] : "hipErrorUnknown";
}

int hipRuntimeGetVersion(int *version)
{
	*version = 60443482;
	return ready();
}

int hipGetDeviceCount(int *count)
{
	int error = ready();

	*count = device_count;
	return error;
}

int hipDeviceGetPCIBusId(char *text, int size, int device)
{
	int error = ready() ?: check_device(device);

	if (error)
		return error;
	return snprintf(text, size, "%s", devices[device].address) < size ? OK : INVALID_VALUE;
}

int hipDeviceGetAttribute(int *value, int attribute, int device)
{
	int error = ready() ?: check_device(device);

	if (error || attribute != 16)
		return error ?: INVALID_VALUE;
	*value = devices[device].integrated;
	return OK;
}

int hipDeviceCanAccessPeer(int *can, int device, int peer)
{
	return ready() ?: can_access(can, device, peer);
}

int hipSetDevice(int device)
{
	int error = ready() ?: check_device(device);

	if (!error)
		current = device;
	return error;
}

int hipDeviceEnablePeerAccess(int peer, unsigned int flags)
{
	int error = flags ? INVALID_VALUE : ready() ?: set_access(current, peer, true);

	return error == ACCESS_UNSUPPORTED ? INVALID_DEVICE : error;
}

int hipMemGetInfo(size_t *available, size_t *total)
{
	int error = ready();

	*available = devices[current].free;
	*total = devices[current].total;
	return error;
}

int hipMalloc(void **address, size_t size)
{
	return ready() ?: allocate(current, address, size);
}

int hipHostMalloc(void **address, size_t size, unsigned int flags)
{
	return ready() ?: allocate_pinned(current, address, size);
}

int hipStreamCreateWithFlags(struct stream **stream, unsigned int flags)
{
	return flags > 1 ? INVALID_VALUE : ready() ?: create_stream(current, stream);
}

int hipEventCreateWithFlags(struct event **event, unsigned int flags)
{
	return ready() ?: create_event(current, event, !(flags & 2));
}

int hipEventCreate(struct event **event)
{
	return ready() ?: create_event(current, event, true);
}

int hipMemcpyAsync(void *to, const void *from, size_t size, unsigned int kind,
		   struct stream *stream)
{
	return kind > 4 ? INVALID_VALUE : queue_copy(to, from, size, stream);
}

int hipMemcpyHtoDAsync(void *to, const void *from, size_t size, struct stream *stream)
{
	return queue_copy(to, from, size, stream);
}

int hipMemsetAsync(void *to, int byte, size_t size, struct stream *stream)
{
	return queue_fill(to, byte, size, stream);
}

int hipEventRecord(struct event *event, struct stream *stream)
{
	return record(event, stream);
}

int hipEventQuery(struct event *event)
{
	return query(event);
}

int hipEventSynchronize(struct event *event)
{
	return synchronize(event);
}

int hipEventElapsedTime(float *milliseconds, struct event *from, struct event *to)
{
	return elapsed(milliseconds, from, to);
}
