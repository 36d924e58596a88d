/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The directories below a device in sysfs. Each holds a copy of what it shows,
 * under gpulink_view_lock, so that a show function never takes gpulink_lock and
 * directories can be removed while that is held.
 */
#ifndef GPULINK_SYSFS_DIRS_H
#define GPULINK_SYSFS_DIRS_H

#include <linux/kobject.h>
#include <linux/spinlock.h>

#include <gpulink/paths.h>

extern spinlock_t gpulink_view_lock;

struct gpulink_counters_dir;

/* "links" or "paths", and the directories in it. */
struct gpulink_dirs {
	struct kobject *kobj;
	struct list_head list;
};

void gpulink_counter_files_init(void);

/* Makes *@dir under @parent on first use. A counter's file appears with its first value. */
void gpulink_counters_dir_set(struct gpulink_counters_dir **dir, struct kobject *parent,
			      const u64 *values);
void gpulink_counters_dir_remove(struct gpulink_counters_dir *dir);

int gpulink_dirs_init(struct gpulink_dirs *dirs, struct kobject *parent, const char *name);
void gpulink_dirs_remove(struct gpulink_dirs *dirs);
unsigned int gpulink_dirs_count(const struct gpulink_dirs *dirs);
void gpulink_dirs_remove_dir(struct gpulink_dirs *dirs, const char *name);

/* Removes the directories that have not been set since the last call. */
void gpulink_dirs_sweep(struct gpulink_dirs *dirs);

void gpulink_dirs_set_link(struct gpulink_dirs *dirs, const struct gl_link *link);
void gpulink_dirs_set_path(struct gpulink_dirs *dirs, const char *peer, const struct gl_path *path);

/* These print "unknown" for 0 and for the empty string. */
ssize_t gpulink_emit_number(char *buf, u64 value);
ssize_t gpulink_emit_string(char *buf, const char *value);

#endif
