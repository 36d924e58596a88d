// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An open NVML holds its GPUs, and the driver's remove() waits for every handle to close. The
 * driver's symlink vanishes before that wait, which the PCIe reader sees. The probe is then killed,
 * which closes even a hung thread's handles, and after a pause restarted for the remaining GPUs.
 */
#include "fabric/nvidia/nvidia.h"
#include "model/reports.h"
#include "source/probe-child.h"

/* Starting NVML opens every GPU, and remove() checks for open handles only every half second. */
#define UNBIND_PAUSE_NS NSEC_PER_SEC

struct gpu_list {
	unsigned int count;
	char ids[GL_MAX_DEVICES][GL_ID_SIZE];
};

struct state {
	bool started;
	struct gpu_list gpus; /* the GPUs that the running probe was started for */
	s64 paused_until_ns;
};

static bool is_bound(const struct device *device)
{
	return gl_streq(device->feeds[GPULINK_READER_PCIE].report.info.driver, "nvidia");
}

static void set_feed(struct probe_child *probe, const struct device *device, bool exists)
{
	struct gl_report report = {};

	gl_report_clear(&report);
	gl_set_string(report.info.device, device->record.id);
	report.info.kind = device->record.kind;
	report.info.reader = GPULINK_READER_NVML;
	if (exists)
		source_take_report(probe->node, &report, false);
	else
		probe->events->report(probe->userdata, &report, true);
}

static bool bus_is_known(const struct node *node)
{
	const struct device *device;

	vec_for_each(device, &node->devices) {
		const struct feed *feed = &device->feeds[GPULINK_READER_PCIE];

		if (feed->awaited && !feed->report.sampled_ns)
			return false;
	}
	return node->bus_listed;
}

/* Starts, stops or restarts the probe, so that it has just the GPUs that are bound. */
static void follow_bus(struct probe_child *probe)
{
	struct state *state = (struct state *)probe->state;
	struct node *node = probe->node;
	bool released = node_is_released(node);
	s64 now_ns = node->time.now_ns;
	const struct device *device;
	struct gpu_list gpus = {};

	probe_child_copy_error(probe);
	if (!state->started && !bus_is_known(node))
		return;

	vec_for_each(device, &node->devices)
		if (is_bound(device))
			gl_copy_string(gpus.ids[gpus.count++], GL_ID_SIZE, device->record.id);
	vec_for_each(device, &node->devices) {
		bool wanted =
			device->record.kind == GPULINK_KIND_GPU ? is_bound(device) : gpus.count;

		if (device->feeds[GPULINK_READER_NVML].exists && !wanted)
			set_feed(probe, device, false);
	}

	if (!released && gpus.count < state->gpus.count)
		state->paused_until_ns = now_ns + UNBIND_PAUSE_NS;
	if (released || now_ns < state->paused_until_ns)
		gpus = (struct gpu_list){};
	if (state->started && memcmp(&state->gpus, &gpus, sizeof(gpus)) == 0)
		return;

	state->started = true;
	state->gpus = gpus;
	probe_child_stop(probe);
	node_cancel_confirmations(node, GPULINK_READER_NVML);
	if (!gpus.count)
		return;
	vec_for_each(device, &node->devices)
		if (is_bound(device))
			set_feed(probe, device, true);
	probe_child_start(probe);
}

static void add_arguments(struct probe_child *probe, struct vec *argv)
{
	const char *root = probe->node->config->driver_root;

	if (root && root[0])
		vec_append(argv, format_string("--driver-root=%s", root));
}

const struct probe_ops nvidia_source = {
	.readers = BIT(GPULINK_READER_NVML),
	.state_size = sizeof(struct state),
	.add_arguments = add_arguments,
	.poll = follow_bus,
	.reports_changed = follow_bus,
};
