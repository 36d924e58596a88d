/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * gpulink.ko
 *
 *   discovery.c  follows the PCI bus and keeps the roster of samplers
 *   workers.c    runs each sampler on a workqueue
 *   mirror.c     holds the reports that user space sends in
 *   registry.c   holds the latest report of every device and reader
 *   last-seen.c  remembers what was last known of each link of a GPU
 *   paths.c      feeds the path solver, and publishes what changes
 *   netlink.c, sysfs.c  answer from the registry, and never touch hardware
 *
 * gpulink_lock covers the roster, the registry and the paths. It is never held
 * across a read of a driver's file, and neither the bus notifier nor a sysfs
 * show function takes it. It nests outside gpulink_view_lock.
 */
#ifndef GPULINK_MODULE_H
#define GPULINK_MODULE_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include <gpulink/paths.h>
#include <gpulink/report.h>

#include "portable/sampler/sampler.h"

struct gpulink_view;

struct gpulink_seen_link {
	char name[GL_NAME_SIZE];
	char peer_device[GL_ID_SIZE];
	char peer_link[GL_NAME_SIZE];
	u32 peer_kind;
	u32 type;
	u64 bandwidth;
	bool broken;
};

struct gpulink_last_seen {
	struct gpulink_seen_link *links;
	unsigned int count, room;
};

/**
 * struct gpulink_device - a device that at least one reader reports on
 * @info: merged from the reports
 * @reports: by reader; they belong to a sampler or a mirror
 * @sizes: by reader; the length of each report as netlink attributes
 * @last_seen: by reader; the links that make a GPU's paths, as last known
 * @view: its directory in sysfs; NULL if that could not be made yet
 */
struct gpulink_device {
	struct gl_device_info info;
	const struct gl_report *reports[GL_READER_MAX + 1];
	u32 sizes[GL_READER_MAX + 1];
	struct gpulink_last_seen last_seen[GL_READER_MAX + 1];
	struct gpulink_view *view;
};

/* @device has the lower id. */
struct gpulink_path {
	char device[GL_ID_SIZE];
	char peer[GL_ID_SIZE];
	struct gl_path path;
};

extern struct mutex gpulink_lock;
extern struct workqueue_struct *gpulink_queue;
extern struct gl_roster gpulink_roster;

/* Sorted by id. */
extern struct gpulink_device *gpulink_devices[GL_MAX_DEVICES];
extern unsigned int gpulink_n_devices;

/* Changes when a report or path is added or removed, which invalidates a dump's cursor. Never 0. */
extern u32 gpulink_generation;

int gpulink_host_init(void);
void gpulink_host_exit(void);

int gpulink_discovery_init(void);
void gpulink_discovery_exit(void);

int gpulink_workers_init(void);
void gpulink_workers_exit(void);

int gpulink_netlink_init(void);
void gpulink_netlink_exit(void);

int gpulink_sysfs_init(void);
void gpulink_sysfs_exit(void);

/* All that follows needs gpulink_lock. */

struct gpulink_device *gpulink_device_find(const char *id);
void gpulink_generation_advance(void);

/* @report must stay valid until it is removed. */
int gpulink_registry_add(const struct gl_report *report);
void gpulink_registry_update(const struct gl_report *report, bool changed);
void gpulink_registry_remove(const struct gl_report *report);

/* On success swaps @report with the previous mirror. The caller releases @report either way. */
int gpulink_mirror_set(struct gl_report *report);
int gpulink_mirror_delete(const char *device, u32 reader);
void gpulink_mirror_expire(u64 now_ns);
/* Deletes the mirrors that expired by then, of devices that the module does not read. */
void gpulink_mirror_reclaim(u64 expired_by_ns);
void gpulink_mirror_delete_all(void);

int gpulink_last_seen_update(struct gpulink_device *device);
void gpulink_last_seen_release(struct gpulink_device *device);
struct gpulink_seen_link *gpulink_last_seen_find(const struct gpulink_last_seen *last,
						 const char *name);

void gpulink_paths_update(void);
void gpulink_paths_retry(void);
const struct gpulink_path *gpulink_path_at(unsigned long index);

void gpulink_notify_report(const struct gl_report *report, size_t size);
void gpulink_notify_report_deleted(const struct gl_report *report);
void gpulink_notify_path(const struct gpulink_path *path, u8 command);

void gpulink_sysfs_update(struct gpulink_device *device);
void gpulink_sysfs_remove(struct gpulink_device *device);
unsigned int gpulink_sysfs_count_paths(const struct gpulink_device *device);
/* A NULL @path removes the directory. */
void gpulink_sysfs_set_path(struct gpulink_device *device, const char *peer,
			    const struct gl_path *path);

#endif
