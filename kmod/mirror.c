// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reports from readers that can only run in user space. Each has a lifetime, so
 * that a sender that dies leaves links that are unknown, not links that look up.
 */
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "module.h"

/* Long enough to be noticed, and for gpulinkd to restart. */
#define KEEP_EXPIRED_NS (60 * NSEC_PER_SEC)

struct mirror {
	struct list_head node;
	struct gl_report report;
	u64 expires_ns;
};

static LIST_HEAD(mirrors);

static struct mirror *find_mirror(const char *device, u32 reader)
{
	struct mirror *mirror;

	lockdep_assert_held(&gpulink_lock);

	list_for_each_entry(mirror, &mirrors, node)
		if (mirror->report.info.reader == reader &&
		    gl_streq(mirror->report.info.device, device))
			return mirror;
	return NULL;
}

static struct mirror *add_mirror(const struct gl_device_info *info)
{
	struct mirror *mirror = kzalloc(sizeof(*mirror), GFP_KERNEL);
	int ret;

	if (!mirror)
		return ERR_PTR(-ENOMEM);
	gl_set_string(mirror->report.info.device, info->device);
	mirror->report.info.reader = info->reader;

	ret = gpulink_registry_add(&mirror->report);
	if (ret) {
		kfree(mirror);
		return ERR_PTR(ret);
	}
	list_add_tail(&mirror->node, &mirrors);
	return mirror;
}

int gpulink_mirror_set(struct gl_report *report)
{
	struct mirror *mirror = find_mirror(report->info.device, report->info.reader);
	bool changed;

	if (!mirror)
		mirror = add_mirror(&report->info);
	if (IS_ERR(mirror))
		return PTR_ERR(mirror);

	report->info.flags |= GPULINK_REPORT_FLAGS_MIRRORED;
	changed = gl_report_differs(&mirror->report, report);
	mirror->expires_ns = ktime_get_boottime_ns() + (u64)report->lifetime_ms * NSEC_PER_MSEC;
	gl_report_swap(&mirror->report, report);
	gpulink_registry_update(&mirror->report, changed);
	return 0;
}

static void delete_mirror(struct mirror *mirror)
{
	gpulink_registry_remove(&mirror->report);
	list_del(&mirror->node);
	gl_report_release(&mirror->report);
	kfree(mirror);
}

int gpulink_mirror_delete(const char *device, u32 reader)
{
	struct mirror *mirror = find_mirror(device, reader);

	if (!mirror)
		return -ENOENT;
	delete_mirror(mirror);
	return 0;
}

void gpulink_mirror_delete_all(void)
{
	struct mirror *mirror, *next;

	list_for_each_entry_safe(mirror, next, &mirrors, node)
		delete_mirror(mirror);
}

/*
 * A mirror stays while the module itself reads its device. It takes no extra place among the
 * devices, and without it the GPU's paths would look lost although nothing was seen to fail.
 */
void gpulink_mirror_reclaim(u64 expired_by_ns)
{
	struct mirror *mirror, *next;

	list_for_each_entry_safe(mirror, next, &mirrors, node)
		if (mirror->expires_ns <= expired_by_ns &&
		    !gpulink_device_find(mirror->report.info.device)->reports[GPULINK_READER_PCIE])
			delete_mirror(mirror);
}

void gpulink_mirror_expire(u64 now_ns)
{
	struct mirror *mirror;

	if (now_ns > KEEP_EXPIRED_NS)
		gpulink_mirror_reclaim(now_ns - KEEP_EXPIRED_NS);
	list_for_each_entry(mirror, &mirrors, node)
		if (now_ns >= mirror->expires_ns && gl_report_expire(&mirror->report))
			gpulink_registry_update(&mirror->report, true);
}
