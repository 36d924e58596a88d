/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Follows the kernel log: /dev/kmsg, or under a sysroot a plain file of its records. */
#pragma once

#include <systemd/sd-event.h>

#include "base/util.h"

struct kmsg;

struct kmsg_record {
	u64 sequence;
	u64 usec;	  /* since boot */
	bool from_kernel; /* false if a process wrote it */
	const char *text;
};

struct kmsg_events {
	void (*record)(void *userdata, const struct kmsg_record *record);
	/* A batch of records is complete. */
	void (*idle)(void *userdata);
};

/* Parses @line in place; the record points into it. Returns false if it is not a record. */
bool kmsg_parse(char *line, struct kmsg_record *ret_record);

/*
 * Delivers the existing records before it returns; with @skip_cleared, only those that dmesg would
 * show. Never fails; see kmsg_error().
 */
struct kmsg *kmsg_new(sd_event *loop, const char *sysroot, bool skip_cleared,
		      const struct kmsg_events *events, void *userdata);
void kmsg_free(struct kmsg *kmsg);

/* Call once a second. */
void kmsg_poll(struct kmsg *kmsg);

/* A negative errno while the log cannot be read, otherwise 0. */
int kmsg_error(const struct kmsg *kmsg);
