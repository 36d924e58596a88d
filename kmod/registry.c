// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The latest report of every device and reader, from which sysfs and netlink are updated. */
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include <gpulink/codec.h>
#include <gpulink/names.h>

#include "module.h"

DEFINE_MUTEX(gpulink_lock);
struct gpulink_device *gpulink_devices[GL_MAX_DEVICES];
unsigned int gpulink_n_devices;
u32 gpulink_generation = 1;

void gpulink_generation_advance(void)
{
	lockdep_assert_held(&gpulink_lock);

	if (!++gpulink_generation)
		gpulink_generation = 1;
}

struct gpulink_device *gpulink_device_find(const char *id)
{
	lockdep_assert_held(&gpulink_lock);

	for (unsigned int i = 0; i < gpulink_n_devices; i++)
		if (gl_streq(gpulink_devices[i]->info.device, id))
			return gpulink_devices[i];
	return NULL;
}

static struct gpulink_device *add_device(const char *id)
{
	struct gpulink_device *device;
	unsigned int i;

	if (gpulink_n_devices == GL_MAX_DEVICES)
		gpulink_mirror_reclaim(ktime_get_boottime_ns());
	if (gpulink_n_devices == GL_MAX_DEVICES)
		return ERR_PTR(-E2BIG);
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return ERR_PTR(-ENOMEM);
	gl_set_string(device->info.device, id);

	i = gpulink_n_devices++;
	for (; i && gl_id_compare(gpulink_devices[i - 1]->info.device, id) > 0; i--)
		gpulink_devices[i] = gpulink_devices[i - 1];
	gpulink_devices[i] = device;
	return device;
}

static void remove_device(struct gpulink_device *device)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < gpulink_n_devices; i++)
		if (gpulink_devices[i] != device)
			gpulink_devices[kept++] = gpulink_devices[i];
	gpulink_n_devices = kept;

	gpulink_sysfs_remove(device);
	gpulink_last_seen_release(device);
	kfree(device);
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
	/* Every message has a sequence number, and its value makes no difference to the size. */
	size_t size = gl_report_encode(report, 1, NULL, 0);

	device->sizes[report->info.reader] = size;
	if (changed)
		merge_reports(device);
	/* sysfs first, so that a notified listener finds the change there. */
	gpulink_sysfs_update(device);
	if (changed) {
		gpulink_notify_report(report, size);
		gpulink_paths_update();
	}
}

void gpulink_registry_remove(const struct gl_report *report)
{
	struct gpulink_device *device = gpulink_device_find(report->info.device);

	device->reports[report->info.reader] = NULL;
	gpulink_generation_advance();

	if (merge_reports(device))
		gpulink_sysfs_update(device);
	else
		remove_device(device);
	gpulink_notify_report_deleted(report);
	gpulink_paths_update();
}
