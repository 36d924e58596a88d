/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Feeds announcements from the log and the tracepoints to the model, and triggers samples. */
#pragma once

#include <systemd/sd-event.h>

#include "model/node.h"

struct listener;

struct listener_events {
	void (*sample)(void *userdata, const char *device);
	/* Asks for the node to be judged. @overdue means that a wait for reports has timed out. */
	void (*judge)(void *userdata, bool overdue);
};

/* Reads what has been logged since the last run, but does not call @events yet. */
int listener_new(sd_event *loop, struct node *node, const struct listener_events *events,
		 void *userdata, struct listener **ret_listener);
void listener_free(struct listener *listener);

/* Call once a second, and when the drivers have been released or resumed. */
void listener_poll(struct listener *listener);
