/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A fabric's own probe, for readers that the module does not have. Their reports are mirrored. */
#ifndef GPULINK_SOURCE_FABRIC_SOURCE_H
#define GPULINK_SOURCE_FABRIC_SOURCE_H

#include "source/probe-child.h"

struct fabric_source {
	const struct fabric_source_ops *ops;
	struct source *owner;
	struct node *node;
	struct probe_child *probe; /* the ops start and stop it */
	void *state;		   /* zeroed at first */
};

/* Only @readers and @poll are required. */
struct fabric_source_ops {
	unsigned long readers; /* a bit for each */
	size_t state_size;
	/* Called before the first report, and then once a second. */
	void (*poll)(struct fabric_source *source);
	/* Called when any source has delivered reports. */
	void (*reports_changed)(struct fabric_source *source);
	/* Appends allocated strings to the probe's command line. The caller frees them. */
	void (*add_arguments)(struct fabric_source *source, struct vec *argv);
	/* If set, the probe finds its own devices, and this is called once all are listed. */
	void (*listed)(struct fabric_source *source);
	const char *const *subsystems; /* udev subsystems that trigger a rescan; ends with NULL */
};

/* Takes the report of this device and reader out of the model and the module. */
void fabric_source_drop_report(struct fabric_source *source, struct gl_report *report);

#endif
