/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Takes announcements from the log and the tracepoints into the model, and has them acted on. */
#ifndef GPULINK_LISTENER_H
#define GPULINK_LISTENER_H

#include <systemd/sd-event.h>

#include "model/node.h"

struct listener;

struct listener_events {
	void (*sample)(void *userdata, const char *device);
	/* There is something to judge. With @overdue, the reports have been waited for in vain. */
	void (*judge)(void *userdata, bool overdue);
};

/* Takes in what has been logged since the last run, but calls nothing yet. */
int listener_new(sd_event *loop, struct node *node, const struct listener_events *events,
		 void *userdata, struct listener **ret_listener);
void listener_free(struct listener *listener);

/* Call once a second, and when the drivers have been released or resumed. */
void listener_poll(struct listener *listener);

#endif
