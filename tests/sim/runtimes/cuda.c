// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A stand-in for libcuda.so.1. A context is its device's entry in the table. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "core.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

typedef unsigned long long address_t;

static _Thread_local struct device *current;
static _Atomic bool retained[MAX_DEVICES];

static void *pointer(address_t address)
{
	return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static int check_context(const struct device *context)
{
	if (context < devices || context >= devices + device_count || !retained[context - devices])
		return check_device(0) ?: INVALID_CONTEXT;
	return context->error;
}

int cuGetErrorName(int error, const char **name)
{
	static const char *const names[1000] = {
		[OK] = "CUDA_SUCCESS",
		[INVALID_VALUE] = "CUDA_ERROR_INVALID_VALUE",
		[OUT_OF_MEMORY] = "CUDA_ERROR_OUT_OF_MEMORY",
		[NOT_INITIALIZED] = "CUDA_ERROR_NOT_INITIALIZED",
		[NO_DEVICE] = "CUDA_ERROR_NO_DEVICE",
		[INVALID_DEVICE] = "CUDA_ERROR_INVALID_DEVICE",
		[INVALID_CONTEXT] = "CUDA_ERROR_INVALID_CONTEXT",
		[ACCESS_UNSUPPORTED] = "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED",
		[INVALID_HANDLE] = "CUDA_ERROR_INVALID_HANDLE",
		[NOT_READY] = "CUDA_ERROR_NOT_READY",
		[ACCESS_ALREADY_ENABLED] = "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED",
		[ACCESS_NOT_ENABLED] = "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED",
		[TOO_MANY_PEERS] = "CUDA_ERROR_TOO_MANY_PEERS",
		[LAUNCH_FAILED] = "CUDA_ERROR_LAUNCH_FAILED",
		[SYSTEM_NOT_READY] = "CUDA_ERROR_SYSTEM_NOT_READY",
	};

	*name = error >= 0 && error < 1000 ? names[error] : NULL;
	return *name ? OK : INVALID_VALUE;
}

int cuInit(unsigned int flags)
{
	return flags ? INVALID_VALUE : start("cuda", getenv("CUDA_VISIBLE_DEVICES"), false);
}

int cuDriverGetVersion(int *version)
{
	*version = 13000;
	return OK;
}

int cuDeviceGetCount(int *count)
{
	*count = device_count;
	return check_device(0);
}

int cuDeviceGet(int *device, int ordinal)
{
	*device = ordinal;
	return check_device(ordinal);
}

int cuDeviceGetPCIBusId(char *text, int size, int device)
{
	int error = check_device(device);

	if (!error)
		snprintf(text, size, "%s", devices[device].address);
	return error;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int device)
{
	int error = check_device(device);

	for (size_t i = 0; i < 16 && !error; i++)
		sscanf(devices[device].uuid + 2 * i, "%2hhx", &uuid[i]);
	return error;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	int error = check_device(device);

	if (error)
		return error;
	if (attribute == 18)
		*value = devices[device].integrated;
	else if (attribute == 100)
		*value = devices[device].coherent;
	else if (attribute == 132 && devices[device].multicast >= 0)
		*value = devices[device].multicast;
	else
		return INVALID_VALUE;
	return OK;
}

int cuDeviceCanAccessPeer(int *can, int device, int peer)
{
	return can_access(can, device, peer);
}

int cuDevicePrimaryCtxRetain(struct device **context, int device)
{
	int error = check_device(device);

	if (!error) {
		retained[device] = true;
		*context = &devices[device];
	}
	return error;
}

int cuCtxSetCurrent(struct device *context)
{
	int error = context ? check_context(context) : OK;

	if (!error)
		current = context;
	return error;
}

int cuCtxEnablePeerAccess(struct device *peer, unsigned int flags)
{
	int error = flags ? INVALID_VALUE : check_context(current) ?: check_context(peer);

	return error ?: set_access(current - devices, peer - devices, true);
}

int cuCtxDisablePeerAccess(struct device *peer)
{
	int error = check_context(current) ?: check_context(peer);

	return error ?: set_access(current - devices, peer - devices, false);
}

int cuMemGetInfo_v2(size_t *available, size_t *total)
{
	int error = check_context(current);

	if (!error) {
		*available = current->free;
		*total = current->total;
	}
	return error;
}

int cuMemAlloc_v2(address_t *address, size_t size)
{
	void *memory = NULL;
	int error = check_context(current) ?: allocate(current - devices, &memory, size);

	*address = (uintptr_t)memory;
	return error;
}

int cuMemHostAlloc(void **address, size_t size, unsigned int flags)
{
	if (flags > 7)
		return INVALID_VALUE;
	return check_context(current) ?: allocate_pinned(current - devices, address, size);
}

int cuStreamCreate(struct stream **stream, unsigned int flags)
{
	if (flags > 1)
		return INVALID_VALUE;
	return check_context(current) ?: create_stream(current - devices, stream);
}

int cuEventCreate(struct event **event, unsigned int flags)
{
	return check_context(current) ?: create_event(current - devices, event, !(flags & 2));
}

int cuMemcpyAsync(address_t to, address_t from, size_t size, struct stream *stream)
{
	return check_context(current) ?: queue_copy(pointer(to), pointer(from), size, stream);
}

int cuMemcpyHtoDAsync_v2(address_t to, const void *from, size_t size, struct stream *stream)
{
	return check_context(current) ?: queue_copy(pointer(to), from, size, stream);
}

int cuMemsetD8Async(address_t to, unsigned char byte, size_t size, struct stream *stream)
{
	return check_context(current) ?: queue_fill(pointer(to), byte, size, stream);
}

int cuEventRecord(struct event *event, struct stream *stream)
{
	return check_context(current) ?: record(event, stream);
}

int cuEventQuery(struct event *event)
{
	return query(event);
}

int cuEventSynchronize(struct event *event)
{
	return synchronize(event);
}

int cuEventElapsedTime(float *milliseconds, struct event *from, struct event *to)
{
	return elapsed(milliseconds, from, to);
}
