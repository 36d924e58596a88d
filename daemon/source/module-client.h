/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The daemon's end of the module's netlink family. */
#pragma once

#include "source/source.h"

struct module_client;

/* Calls @events->presence before it returns, and whenever the module comes or goes. */
int module_client_new(sd_event *loop, const struct config *config,
		      const struct source_events *events, void *userdata,
		      struct module_client **ret_client);
void module_client_free(struct module_client *client);

/* Fetches the module's own reports, for their counters and in case a notification was lost. */
void module_client_poll(struct module_client *client);

/* Whether the loaded module is older than this program, as it may be after an upgrade. */
bool module_client_is_outdated(const struct module_client *client);

/* Has the module read a device again at once. What changes comes as a notification. */
void module_client_sample(struct module_client *client, const char *device, bool resetting);

/* Shows a probe's report in the module, or takes it away. @client may be NULL. */
void module_client_mirror(struct module_client *client, const struct gl_report *report,
			  bool deleted);
