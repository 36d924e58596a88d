// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The latest report of every device and reader, and the one way from there to the outputs. */
#include <linux/slab.h>

#include <gpulink/names.h>

#include "module.h"

DEFINE_MUTEX(gpulink_lock);
LIST_HEAD(gpulink_devices);
u32 gpulink_generation = 1;

static unsigned int n_devices;

void gpulink_generation_advance(void)
{
	lockdep_assert_held(&gpulink_lock);

	if (!++gpulink_generation)
		gpulink_generation = 1;
}

struct gpulink_device *gpulink_device_find(const char *id)
{
	struct gpulink_device *device;

	lockdep_assert_held(&gpulink_lock);

	list_for_each_entry(device, &gpulink_devices, node)
		if (gl_streq(device->info.device, id))
			return device;
	return NULL;
}

static struct gpulink_device *add_device(const char *id)
{
	struct list_head *successor = &gpulink_devices;
	struct gpulink_device *device, *other;

	if (n_devices == GL_MAX_DEVICES)
		return ERR_PTR(-E2BIG);
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return ERR_PTR(-ENOMEM);
	gl_set_string(device->info.device, id);

	list_for_each_entry(other, &gpulink_devices, node) {
		if (gl_id_compare(other->info.device, id) > 0) {
			successor = &other->node;
			break;
		}
	}
	list_add_tail(&device->node, successor);
	n_devices++;
	return device;
}

/* Returns whether the device has any report. */
static bool merge_reports(struct gpulink_device *device)
{
	bool any = false;

	gl_info_clear(&device->info);
	for (unsigned int reader = 0; reader <= GL_READER_MAX; reader++) {
		if (device->reports[reader]) {
			gl_info_merge(&device->info, &device->reports[reader]->info);
			any = true;
		}
	}
	return any;
}

int gpulink_registry_add(const struct gl_report *report)
{
	struct gpulink_device *device = gpulink_device_find(report->info.device);

	if (!device)
		device = add_device(report->info.device);
	if (IS_ERR(device))
		return PTR_ERR(device);

	device->reports[report->info.reader] = report;
	gpulink_generation_advance();
	return 0;
}

void gpulink_registry_update(const struct gl_report *report, bool changed)
{
	struct gpulink_device *device = gpulink_device_find(report->info.device);

	if (changed)
		merge_reports(device);
	/* sysfs first, so that whoever hears of a change finds it there. */
	gpulink_sysfs_update(device);
	if (changed) {
		gpulink_notify_report(report, GPULINK_CMD_REPORT_CHANGE_NTF);
		gpulink_paths_update();
	}
}

void gpulink_registry_remove(const struct gl_report *report)
{
	struct gpulink_device *device = gpulink_device_find(report->info.device);

	device->reports[report->info.reader] = NULL;
	gpulink_generation_advance();

	if (merge_reports(device)) {
		gpulink_sysfs_update(device);
	} else {
		gpulink_sysfs_remove(device);
		gpulink_last_seen_release(device);
		list_del(&device->node);
		kfree(device);
		n_devices--;
	}
	gpulink_notify_report(report, GPULINK_CMD_REPORT_DELETE_NTF);
	gpulink_paths_update();
}
