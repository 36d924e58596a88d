/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_PROBE_H
#define GPULINK_PROBE_H

#include <pthread.h>

#include "portable/sampler/sampler.h"

/* Covers the roster, and sending. */
extern pthread_mutex_t roster_lock;
extern struct gl_roster roster;

/* A sampler's host_data */
struct host_state {
	bool retired;
	struct gl_sampler *next_retired;
	bool postponed; /* its report has only new counters, and waits for the end of the sweep */
	u64 sent_ns;
};

/* Call before the first sampler is enlisted. Returns 0 or a negative errno. */
int threads_start(void);

/* Becomes readable when a sampler has seen a reason to scan the bus. */
extern int rescan_fd;

/* Opens @sysroot/sys for the readers. Returns the descriptor or a negative errno. */
int sysfs_open(const char *sysroot);

/* Calls @visit with each name in a directory, if that exists, until it returns other than 0. */
int sysfs_list(const char *path, int (*visit)(const char *name, void *userdata), void *userdata);

/* Set before the first scan. The lists end with NULL, and may be NULL. */
struct probe_options {
	char **excluded, **fabric; /* addresses, and patterns of names */
	char **known;		   /* addresses that have had a NIC, with a driver or not */
	bool live;		   /* this is the real machine, and not a copy of its files */
};

extern struct probe_options probe_options;

/* A fabric that has readers outside the module defines one of these, named FOLDER_readers. */
struct fabric_readers {
	const struct gl_reader *const *readers; /* ends with NULL */
	/* Optional. Called under the lock when any sampler's report has been sent. */
	void (*sent)(const struct gl_sampler *sampler, bool changed);
};

/* All readers that are linked into this program. The list ends with NULL. */
const struct gl_reader *const *linked_readers(void);
void readers_note_sent(const struct gl_sampler *sampler, bool changed);

/* The kind of a PCI device that the bus's scan takes, or 0. Also gives its driver. */
u32 scan_kind(const char *address, char driver[GL_ID_SIZE]);

/* Brings the roster up to date with the PCI bus and with its readers' own scans. Takes the lock. */
int scan_bus(int sysfs_fd);

/* These need the lock, and exit if the daemon is gone. */
void send_report(const struct gl_report *report, u8 command);
void send_done(void);
void publish_report(struct gl_sampler *sampler, bool changed);
/* All in a row, so that the daemon wakes once for them. */
void send_postponed(void);

#endif
