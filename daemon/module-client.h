/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The daemon's end of the module's netlink family. */
#ifndef GPULINK_MODULE_CLIENT_H
#define GPULINK_MODULE_CLIENT_H

#include "source.h"

struct module_client;

/* Tells of the module's presence before it returns, and from then on. */
int module_client_new(sd_event *loop, const struct config *config,
		      const struct source_events *events, void *userdata,
		      struct module_client **ret_client);
void module_client_free(struct module_client *client);

/* Fetches every report, which brings the counters and mends any lost notification. */
void module_client_poll(struct module_client *client);

/* These two do nothing if @client is NULL or the module is not loaded. */

/* Shows a probe's report in the module's sysfs and netlink, or takes it away. */
void module_client_mirror(struct module_client *client, const struct gl_report *report,
			  bool deleted);
/* Sends the interval and slot order of the configuration as it is now. */
void module_client_configure(struct module_client *client);

#endif
