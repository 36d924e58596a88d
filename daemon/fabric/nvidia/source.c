// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An open NVML holds its GPUs, and the driver's remove() waits for every handle.
 * The driver's symlink vanishes before that wait, and the PCIe reader sees it.
 * The probe is then killed, which closes handles even in a thread that hangs,
 * and after a pause another starts for the GPUs that are left.
 */
#include "fabric/nvidia/source.h"
#include "source/probe-child.h"

/* Starting NVML opens every GPU, and remove() looks only every half second if it is free. */
#define UNBIND_PAUSE_NS NSEC_PER_SEC

struct nvml_source {
	struct node *node;
	struct module_client *const *module;
	void (*changed)(void *userdata);
	void *userdata;
	struct probe_child *probe;
	char *gpus; /* those that the running probe was started for */
	s64 paused_until_ns;
};

static void take_report(void *userdata, struct gl_report *report, bool deleted)
{
	struct nvml_source *source = userdata;

	module_client_mirror(*source->module, report, deleted);
	source_take_report(source->node, report, deleted);
}

static void tell_owner(void *userdata)
{
	struct nvml_source *source = userdata;

	source->changed(source->userdata);
}

/* The PCIe reader says which GPUs there are, so this probe's listing is not needed. */
static const struct source_events probe_events = { .report = take_report, .idle = tell_owner };

static bool is_bound(const struct device *device)
{
	return gl_streq(device->feeds[GPULINK_READER_PCIE].report.info.driver, "nvidia");
}

static void set_feed(struct nvml_source *source, const struct device *device, bool exists)
{
	struct gl_report report = {};

	gl_report_clear(&report);
	gl_set_string(report.info.device, device->record.id);
	report.info.kind = device->record.kind;
	report.info.reader = GPULINK_READER_NVML;
	if (!exists)
		module_client_mirror(*source->module, &report, true);
	source_take_report(source->node, &report, !exists);
}

static char *list_bound_gpus(const struct node *node)
{
	char *list = format_string("%s", "");
	const struct device *device;

	vec_for_each(device, &node->devices) {
		_cleanup_(freep) char *shorter = NULL;

		if (!is_bound(device))
			continue;
		shorter = list;
		list = format_string("%s %s", shorter, device->record.id);
	}
	return list;
}

static bool bus_is_known(const struct node *node)
{
	const struct device *device;

	vec_for_each(device, &node->devices) {
		const struct feed *feed = &device->feeds[GPULINK_READER_PCIE];

		if (feed->awaited && !feed->report.sampled_ns)
			return false;
	}
	return node->listed;
}

void nvml_source_sync(struct nvml_source *source)
{
	_cleanup_(freep) char *gpus = list_bound_gpus(source->node);
	bool released = node_is_released(source->node);
	s64 now_ns = source->node->time.now_ns;
	const struct device *device;

	probe_child_tell_trouble(source->probe, source->node);
	if (!source->gpus && !bus_is_known(source->node))
		return;

	vec_for_each(device, &source->node->devices) {
		bool wanted = device->record.kind == GPULINK_KIND_GPU ? is_bound(device) : gpus[0];

		if (device->feeds[GPULINK_READER_NVML].exists && !wanted)
			set_feed(source, device, false);
	}

	if (!released && source->gpus && strlen(gpus) < strlen(source->gpus))
		source->paused_until_ns = now_ns + UNBIND_PAUSE_NS;
	if (released || now_ns < source->paused_until_ns)
		gpus[0] = '\0';
	if (source->gpus && gl_streq(source->gpus, gpus))
		return;
	swap(source->gpus, gpus);

	probe_child_stop(source->probe);
	node_drop_suspicions(source->node, GPULINK_READER_NVML);
	if (!source->gpus[0])
		return;
	vec_for_each(device, &source->node->devices)
		if (is_bound(device))
			set_feed(source, device, true);
	probe_child_start(source->probe);
}

void nvml_source_sample(struct nvml_source *source, const char *device)
{
	probe_child_sample(source->probe, device);
}

bool nvml_source_holds_driver(const struct nvml_source *source)
{
	return probe_child_exists(source->probe);
}

struct nvml_source *nvml_source_new(sd_event *loop, struct node *node,
				    struct module_client *const *module,
				    void (*changed)(void *userdata), void *userdata)
{
	struct nvml_source *source = new0(struct nvml_source);

	*source = (struct nvml_source){
		.node = node, .module = module, .changed = changed, .userdata = userdata
	};
	source->probe = probe_child_new(loop, node->config, BIT(GPULINK_READER_NVML), &probe_events,
					source);
	return source;
}

void nvml_source_free(struct nvml_source *source)
{
	if (!source)
		return;
	probe_child_free(source->probe);
	free(source->gpus);
	free(source);
}
