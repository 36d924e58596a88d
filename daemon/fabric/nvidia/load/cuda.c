// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Copies with CUDA's driver API, which comes with the driver and needs no toolkit. */
#include <dlfcn.h>

#include "fabric/nvidia/load/cuda-abi.h"
#include "load/runtime.h"

#define DECLARE(name, ...)                                                     \
	static int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) \
					  */
CUDA_FUNCTIONS(DECLARE)

/* By the ordinal, which is what the load calls a device. */
static struct cuda_device {
	int handle;
	void *_Atomic context;
} * devices;

static const char *bind_functions(void *library)
{
#define BIND(name, ...)                 \
	(name) = dlsym(library, #name); \
	if (!(name))                    \
		return #name;
	CUDA_FUNCTIONS(BIND)
	return NULL;
}

static const char *error_name(int error)
{
	const char *name = NULL;

	if (error == CUDA_ABI_ERROR_STUB_LIBRARY)
		return "CUDA_ERROR_STUB_LIBRARY";
	return cuGetErrorName(error, &name) || !name ? "an unknown error of CUDA" : name;
}

static const char *advice(int error)
{
	switch (error) {
	case CUDA_ABI_ERROR_STUB_LIBRARY:
		return "Take the toolkit's stubs directory out of LD_LIBRARY_PATH.";
	case CUDA_ABI_ERROR_DEVICE_UNAVAILABLE:
		return "Another process has it to itself, or its compute mode forbids its use.";
	case CUDA_ABI_ERROR_SYSTEM_NOT_READY:
		return "Check that the fabric manager runs.";
	case CUDA_ABI_ERROR_SYSTEM_DRIVER_MISMATCH:
		return "The library does not match the kernel's driver: reload the driver, or reboot.";
	default:
		return NULL;
	}
}

static int start(char *version, size_t size, int *count)
{
	int number, error = cuDriverGetVersion(&number);

	if (error)
		return error;
	snprintf(version, size, "%d.%d", number / 1000, number % 1000 / 10);

	error = cuInit(0) ?: cuDeviceGetCount(count);
	if (error || !*count)
		return error == CUDA_ABI_ERROR_NO_DEVICE ? 0 : error;
	devices = must(calloc(*count, sizeof(*devices)));
	for (int i = 0; i < *count && !error; i++)
		error = cuDeviceGet(&devices[i].handle, i);
	return error;
}

/* A MIG instance has the address of its GPU, and a UUID of its own. */
static int identify(int device, struct identity *identity)
{
	int handle = devices[device].handle, error;
	char *text = stpcpy(identity->uuid, "GPU");
	struct cuda_uuid uuid;

	error = cuDeviceGetUuid_v2(&uuid, handle);
	if (error)
		return error;
	for (unsigned int i = 0; i < sizeof(uuid.bytes); i++) {
		bool begins_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;

		text += sprintf(text, "%s%02x", begins_group ? "-" : "", uuid.bytes[i]);
	}
	return cuDeviceGetPCIBusId(identity->address, sizeof(identity->address), handle);
}

static int get_attribute(int device, u32 attribute, int *value)
{
	return cuDeviceGetAttribute(value, attribute, devices[device].handle);
}

static int has_multicast(int device, int *has)
{
	return get_attribute(device, CUDA_ABI_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, has);
}

static int can_access(int device, int peer, int *can)
{
	return cuDeviceCanAccessPeer(can, devices[device].handle, devices[peer].handle);
}

static int enter(int device)
{
	void *context = devices[device].context;

	if (!context) {
		int error = cuDevicePrimaryCtxRetain(&context, devices[device].handle);

		if (error)
			return error;
		devices[device].context = context;
	}
	return cuCtxSetCurrent(context);
}

/* Where a GPU is coherent with its host, as with Grace, the page cache spills into its memory. */
static int get_memory(int device, struct gpu_memory *memory)
{
	int integrated = 0, coherent = 0;

	get_attribute(device, CUDA_ABI_DEVICE_ATTRIBUTE_INTEGRATED, &integrated);
	get_attribute(device,
		      CUDA_ABI_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES,
		      &coherent);
	memory->shared = integrated || coherent;
	return cuMemGetInfo_v2(&memory->free, &memory->total);
}

static int allocate(void **buffer, size_t size)
{
	u64 address = 0;
	int error = cuMemAlloc_v2(&address, size);

	*buffer = (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
	return error;
}

static int allocate_pinned(void **buffer, size_t size)
{
	return cuMemHostAlloc(buffer, size, CUDA_ABI_MEMHOSTALLOC_PORTABLE);
}

static int create_stream(void **stream)
{
	return cuStreamCreate(stream, CUDA_ABI_STREAM_NON_BLOCKING);
}

static int create_event(void **event)
{
	return cuEventCreate(event, CUDA_ABI_EVENT_DEFAULT);
}

static int enable_access(int peer)
{
	int error = cuCtxEnablePeerAccess(devices[peer].context, 0);

	return error == CUDA_ABI_ERROR_PEER_ACCESS_ALREADY_ENABLED ? 0 : error;
}

/* Without NVSwitches, a GPU can have only eight peers at a time. */
static int disable_access(int peer)
{
	return cuCtxDisablePeerAccess(devices[peer].context);
}

/* The host and all GPUs share one address space, so the addresses tell the direction. */
static int copy(void *to, const void *from, size_t size, void *stream)
{
	return cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, size, stream);
}

static int clear(void *buffer, size_t size, void *stream)
{
	return cuMemsetD8Async((uintptr_t)buffer, 0, size, stream);
}

static int record(void *event, void *stream)
{
	return cuEventRecord(event, stream);
}

static int query(void *event)
{
	return cuEventQuery(event);
}

static int elapsed(float *milliseconds, void *from, void *to)
{
	return cuEventElapsedTime(milliseconds, from, to);
}

const struct runtime nvidia_runtime = {
	.name = "cuda",
	.title = "CUDA",
	.libraries = (const char *const[]){ "libcuda.so.1", NULL },
	.hiding_variables = (const char *const[]){ "CUDA_VISIBLE_DEVICES", NULL },
	.provider = "the libraries of NVIDIA's driver",
	.not_ready = CUDA_ABI_ERROR_NOT_READY,
	.out_of_memory = CUDA_ABI_ERROR_OUT_OF_MEMORY,
	.bind = bind_functions,
	.error_name = error_name,
	.advice = advice,
	.start = start,
	.identify = identify,
	.has_multicast = has_multicast,
	.can_access = can_access,
	.enter = enter,
	.get_memory = get_memory,
	.allocate = allocate,
	.allocate_pinned = allocate_pinned,
	.create_stream = create_stream,
	.create_event = create_event,
	.enable_access = enable_access,
	.disable_access = disable_access,
	.copy = copy,
	.clear = clear,
	.record = record,
	.query = query,
	.elapsed = elapsed,
};
