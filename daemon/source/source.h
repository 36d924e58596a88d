/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where reports come from. The module is preferred. While it is missing or outdated, or its reads
 * are denied, a probe runs the same readers and sends the same messages.
 */
#pragma once

#include <systemd/sd-event.h>

#include <gpulink/readers.h>

#include "model/node.h"

/* Callbacks from a probe or the module's client. */
struct source_events {
	void (*begin_listing)(void *userdata);
	void (*end_listing)(void *userdata);
	/* May swap @report's contents with those of another report. */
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

/*
 * Makes every reader of a device sample it at once, and tells them of an announced reset. With ""
 * all devices are read, down to the counters that are seldom read.
 */
void source_sample(struct source *source, const char *id);

/* Whether any process of ours may still have a vendor's driver open. */
bool source_holds_drivers(const struct source *source);

void source_take_report(struct node *node, struct gl_report *report, bool deleted);

enum source_kind source_current(const struct source *source);
