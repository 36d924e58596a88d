// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Copies with HIP, ROCm's runtime. */
#include <dlfcn.h>

#include "fabric/amd/load/hip-abi.h"
#include "load/runtime.h"

#define LIBRARY "libamdhip64.so"
#define IN_ROCM "/opt/rocm/lib/" LIBRARY

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DECLARE(name, ...) static int (*name)(__VA_ARGS__);
#define DECLARE_TEXT(name, ...) static const char *(*name)(__VA_ARGS__);
/* NOLINTEND(bugprone-macro-parentheses) */
HIP_FUNCTIONS(DECLARE)
HIP_TEXT_FUNCTIONS(DECLARE_TEXT)

/* Only development packages have the name without a version. */
static const char *const libraries[] = {
	LIBRARY,      LIBRARY ".7", LIBRARY ".6", IN_ROCM, IN_ROCM ".7",
	IN_ROCM ".6", LIBRARY ".5", IN_ROCM ".5", NULL,
};

static const char *const hiding_variables[] = {
	"ROCR_VISIBLE_DEVICES",
	"HIP_VISIBLE_DEVICES",
	"CUDA_VISIBLE_DEVICES",
	"GPU_DEVICE_ORDINAL",
	NULL,
};

/* A DMA engine is slower than a bundle of links, and would hide the loss of one. */
static void set_environment(void)
{
	setenv("HSA_ENABLE_SDMA", "0", true);
}

static const char *bind_functions(void *library)
{
#define BIND(name, ...)                 \
	(name) = dlsym(library, #name); \
	if (!(name))                    \
		return #name;
	HIP_FUNCTIONS(BIND)
	HIP_TEXT_FUNCTIONS(BIND)
	return NULL;
}

static const char *error_name(int error)
{
	return hipGetErrorName(error);
}

/* The first call starts the runtime. Without a device even that for the version may fail. */
static int start(char *version, size_t size, int *count)
{
	int number = 0, error = hipGetDeviceCount(count);

	if (error == HIP_ABI_ERROR_NO_DEVICE) {
		*count = 0;
		return 0;
	}
	error = error ?: hipRuntimeGetVersion(&number);
	snprintf(version, size, "%d.%d.%d", number / 10000000, number / 100000 % 100,
		 number % 100000);
	return error;
}

static int identify(int device, struct identity *identity)
{
	return hipDeviceGetPCIBusId(identity->address, sizeof(identity->address), device);
}

static int can_access(int device, int peer, int *can)
{
	return hipDeviceCanAccessPeer(can, device, peer);
}

static int enter(int device)
{
	return hipSetDevice(device);
}

static int get_memory(int device, struct gpu_memory *memory)
{
	int integrated = 0;

	hipDeviceGetAttribute(&integrated, HIP_ABI_DEVICE_ATTRIBUTE_INTEGRATED, device);
	memory->shared = integrated;
	return hipMemGetInfo(&memory->free, &memory->total);
}

static int allocate(void **buffer, size_t size)
{
	return hipMalloc(buffer, size);
}

/* By default HIP takes the NUMA node that is nearest to the current device. */
static int allocate_pinned(void **buffer, size_t size)
{
	return hipHostMalloc(buffer, size, HIP_ABI_HOST_MALLOC_DEFAULT);
}

static int create_stream(void **stream)
{
	return hipStreamCreateWithFlags(stream, HIP_ABI_STREAM_NON_BLOCKING);
}

static int create_event(void **event)
{
	return hipEventCreate(event);
}

static int enable_access(int peer)
{
	int error = hipDeviceEnablePeerAccess(peer, 0);

	return error == HIP_ABI_ERROR_PEER_ACCESS_ALREADY_ENABLED ? 0 : error;
}

/* The addresses tell the direction. hipMemcpyPeerAsync() goes by them too, and does the same. */
static int copy(void *to, const void *from, size_t size, void *stream)
{
	return hipMemcpyAsync(to, from, size, HIP_ABI_MEMCPY_DEFAULT, stream);
}

static int clear(void *buffer, size_t size, void *stream)
{
	return hipMemsetAsync(buffer, 0, size, stream);
}

static int record(void *event, void *stream)
{
	return hipEventRecord(event, stream);
}

static int query(void *event)
{
	return hipEventQuery(event);
}

static int elapsed(float *milliseconds, void *from, void *to)
{
	return hipEventElapsedTime(milliseconds, from, to);
}

const struct runtime amd_runtime = {
	.name = "hip",
	.title = "HIP",
	.libraries = libraries,
	.hiding_variables = hiding_variables,
	.provider = "ROCm's HIP runtime",
	.not_ready = HIP_ABI_ERROR_NOT_READY,
	.out_of_memory = HIP_ABI_ERROR_OUT_OF_MEMORY,
	.set_environment = set_environment,
	.bind = bind_functions,
	.error_name = error_name,
	.start = start,
	.identify = identify,
	.can_access = can_access,
	.enter = enter,
	.get_memory = get_memory,
	.allocate = allocate,
	.allocate_pinned = allocate_pinned,
	.create_stream = create_stream,
	.create_event = create_event,
	.enable_access = enable_access,
	.copy = copy,
	.clear = clear,
	.record = record,
	.query = query,
	.elapsed = elapsed,
};
