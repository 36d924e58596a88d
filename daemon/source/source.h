/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where reports come from. The module is preferred; while it is missing, or may
 * not read, a probe runs the same readers. Both speak the same messages.
 */
#ifndef GPULINK_SOURCE_H
#define GPULINK_SOURCE_H

#include <systemd/sd-event.h>

#include "model/node.h"

/* A bit for each reader that the module has, and that a probe runs in its place. */
unsigned long module_readers(void);

/* What a probe or the module's client tells its owner. */
struct source_events {
	/* These three are optional for a probe. The first appends strings that are then freed. */
	void (*add_arguments)(void *userdata, struct vec *argv);
	void (*begin_listing)(void *userdata);
	void (*end_listing)(void *userdata);
	/* May keep @report's contents, and leave other memory in their place. */
	void (*report)(void *userdata, struct gl_report *report, bool deleted);
	/* Nothing more is waiting to be read, or the probe has ended. */
	void (*idle)(void *userdata);
	/* The module has come or gone. */
	void (*presence)(void *userdata, bool present);
};

struct source;

/* @changed is called when reports have been taken into @node. */
int source_new(sd_event *loop, struct node *node, void (*changed)(void *userdata), void *userdata,
	       struct source **ret_source);
void source_free(struct source *source);

/* Call once a second, and when the drivers have been released or resumed. */
void source_poll(struct source *source);

/* Has every reader of a device read it again at once. */
void source_sample(struct source *source, const char *device);

/* Whether any process of ours may still have a vendor's driver open. */
bool source_holds_drivers(const struct source *source);

void source_take_report(struct node *node, struct gl_report *report, bool deleted);

enum source_kind source_current(const struct source *source);

#endif
