// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "load/gpus.h"
#include "load/lines.h"
#include "load/stream.h"
#include "load/task.h"

#define MIB ((size_t)1 << 20)
/* Links and caches grow with a GPU's memory. This share outlasts the one and outgrows the other. */
#define BUFFER_SHARE 256
#define LARGEST_BUFFER (512 * MIB)
/* A driver and one context take up to about half of this. */
#define OWN_MEMORY (2048 * MIB)
#define MAX_NUMA_NODES 1024

#define USE_FORCE "Wait until it is idle, or pass --force."

struct opening {
	struct gpu *gpu;
	const struct vec *devices;
	struct task *task;
};

/* Runtimes differ in the case of the digits, and in the length of the domain. */
static bool parse_address(const char *text, unsigned long parts[4])
{
	static const char separators[] = "::.";

	for (unsigned int i = 0; i < 4; i++) {
		char *end;

		parts[i] = strtoul(text, &end, 16);
		if (end == text || *end != separators[i])
			return false;
		text = end + 1;
	}
	return true;
}

/* A partition has the address of its GPU, or the same but for the function. */
static bool is_at(const struct identity *device, const char *address, bool any_function)
{
	unsigned long a[4], b[4];

	return parse_address(device->address, a) && parse_address(address, b) &&
	       !memcmp(a, b, (any_function ? 3 : 4) * sizeof(*a));
}

static _Noreturn void give_up_unseen(const struct gpu *gpu)
{
	const struct runtime *runtime = gpu->runtime;

	for (const char *const *name = runtime->hiding_variables; *name; name++)
		if (getenv(*name))
			give_up("%s does not show %s, and %s is set. Unset it, or choose GPUs with --gpus.",
				runtime->title, gpu->id, *name);
	give_up("%s does not show %s. Check that this user, job or container may use it, or choose GPUs with --gpus.",
		runtime->title, gpu->id);
}

static int find_device(const struct gpu *gpu, const struct vec *devices)
{
	bool only_a_part = false;

	for (unsigned int i = 0; i < devices->count; i++) {
		const struct identity *device = devices->items[i];
		bool by_uuid = gpu->uuid && device->uuid[0];

		if (by_uuid ? !strcasecmp(device->uuid, gpu->uuid) : is_at(device, gpu->id, false))
			return i;
		only_a_part |= is_at(device, gpu->id, false);
	}
	if (only_a_part)
		give_up("%s shows only an instance of %s, as with MIG. Make the GPU whole, or choose others with --gpus.",
			gpu->runtime->title, gpu->id);
	give_up_unseen(gpu);
}

static void read_memory(void *argument)
{
	const struct opening *opening = argument;
	struct gpu *gpu = opening->gpu;

	for (unsigned int i = 0; i < opening->devices->count && !gpu->error; i++) {
		struct gpu_memory memory = {};
		int device = i;

		if (device != gpu->device && !is_at(opening->devices->items[i], gpu->id, true))
			continue;
		gpu->error =
			gpu->runtime->enter(device) ?: gpu->runtime->get_memory(device, &memory);
		if (device == gpu->device)
			gpu->total_memory = memory.total;
		if (!memory.shared && memory.free < memory.total)
			gpu->taken = max(gpu->taken, memory.total - memory.free);
	}
}

/* For the calling thread. A container may forbid it, and the copies then still work. */
static void prefer_numa_node(int node)
{
	unsigned long mask[MAX_NUMA_NODES / (8 * sizeof(long))] = {};

	if (node < 0 || node >= MAX_NUMA_NODES)
		return;
	mask[node / (8 * sizeof(long))] = BIT(node % (8 * sizeof(long)));
	syscall(SYS_set_mempolicy, MPOL_PREFERRED, mask, MAX_NUMA_NODES + 1UL);
}

static int allocate(struct gpu *gpu, size_t size)
{
	const struct runtime *runtime = gpu->runtime;
	int error;

	error = runtime->enter(gpu->device) ?: runtime->allocate(&gpu->buffer, size);
	if (error)
		return error;
	prefer_numa_node(gpu->numa_node);
	error = runtime->allocate_pinned(&gpu->host_buffer, size);
	gpu->host_refused = error;
	return error;
}

static void equip(void *argument)
{
	const struct opening *opening = argument;
	struct gpu *gpu = opening->gpu;
	const struct runtime *runtime = gpu->runtime;

	if (!runtime->has_multicast || runtime->has_multicast(gpu->device, &gpu->multicast))
		gpu->multicast = -1;
	gpu->error = allocate(gpu, gpu->buffer_size) ?: stream_open(gpu, gpu->buffer_size);
}

static void check_error(const struct gpu *gpu)
{
	const struct runtime *runtime = gpu->runtime;

	if (!gpu->error)
		return;
	if (gpu->host_refused)
		give_up("Too little memory: the host cannot pin %zu MiB for %s (%s). Free some, or raise this job's limit.",
			gpu->buffer_size / MIB, gpu->id, runtime->error_name(gpu->error));
	if (gpu->error == runtime->out_of_memory)
		give_up("Too little memory is free on %s (%s). Stop what uses it.", gpu->id,
			runtime->error_name(gpu->error));
	give_up("%s cannot use %s: %s", runtime->title, gpu->id,
		runtime_explain(runtime, gpu->error));
}

static void on_each_gpu(const struct plan *plan, void (*work)(void *opening))
{
	struct opening *opening;
	struct vec openings = {};
	struct gpu *gpu;

	vec_for_each(gpu, &plan->gpus) {
		opening = new0(struct opening);
		opening->gpu = gpu;
		opening->devices = runtime_devices(gpu->runtime);
		opening->task = task_start(work, opening, SETUP_SECONDS);
		vec_append(&openings, opening);
	}
	vec_for_each(opening, &openings) {
		if (!task_finish(opening->task))
			give_up("%s did not answer within %u s. Look for the driver's errors in the kernel log.",
				opening->gpu->id, SETUP_SECONDS);
		check_error(opening->gpu);
	}
	vec_free_items(&openings);
}

void gpus_open(struct plan *plan)
{
	struct gpu *gpu;

	vec_for_each(gpu, &plan->gpus)
		if (gpu->busy && !plan->force)
			give_up("%s is in use. " USE_FORCE, gpu->id);
	vec_for_each(gpu, &plan->gpus)
		gpu->device = find_device(gpu, runtime_devices(gpu->runtime));

	on_each_gpu(plan, read_memory);
	vec_for_each(gpu, &plan->gpus) {
		size_t share = max(gpu->total_memory / BUFFER_SHARE / MIB, (size_t)1) * MIB;

		if (gpu->taken > min(OWN_MEMORY, gpu->total_memory / 4) && !plan->force)
			give_up("%s is in use: %zu MiB of its memory are taken. " USE_FORCE,
				gpu->id, gpu->taken / MIB);
		gpu->buffer_size = min(share, LARGEST_BUFFER);
	}

	on_each_gpu(plan, equip);
	vec_for_each(gpu, &plan->gpus) {
		json_object *line = json_new();

		json_add_string(line, "gpu", gpu->id);
		if (gpu->multicast >= 0)
			json_add_bool(line, "multicast", gpu->multicast);
		put_line(line);
	}
}
