/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Opening and closing problems: the only way in which the judge makes events. */
#ifndef GPULINK_PROBLEMS_H
#define GPULINK_PROBLEMS_H

#include "base/json-util.h"
#include "model/model.h"

/* Why a problem was opened. Each has a kind of fault, a stable code and a suggested action. */
enum reason {
	REASON_LINK_DROPPED,
	REASON_LINK_DISABLED,
	REASON_LINK_NOT_TRAINED,
	REASON_LINK_MISSING,
	REASON_LINK_DROPPED_UNWATCHED,
	REASON_LINK_MOSTLY_DOWN,
	REASON_LINK_UNLIKE,
	REASON_BRIDGE_SHORT,
	REASON_NARROW,
	REASON_SLOW,
	REASON_SLOW_UNDER_LOAD,
	REASON_BUNDLE_SHORT,
	REASON_LINKS_MISSING,
	REASON_TOPOLOGY_DIFFERS,
	REASON_FLAPPING,
	REASON_LINK_ERROR_RATE,
	REASON_LINK_ERROR_OUTLIER,
	REASON_DEVICE_ERROR_RATE,
	REASON_DEVICE_ERROR_OUTLIER,
	REASON_GPU_MISSING,
	REASON_SWITCH_MISSING,
	REASON_NIC_MISSING,
	REASON_NO_DRIVER,
	REASON_NO_LINKS,
	REASON_DETOUR,
	REASON_DRIVER_WEIGHT,
	REASON_NO_ROUTE,
	REASON_DEVICE_REMOVED,
	REASON_DEVICE_SILENT,
	REASON_ALL_LINKS_DOWN,
	REASON_READ_HANGS,
	REASON_FABRIC_NOT_JOINED,
	REASON_FABRIC_REFUSED,
	REASON_FABRIC_MISCONFIGURED,
	REASON_FABRIC_UNHEALTHY,
	REASON_FABRIC_REDUCED,
	REASON_FABRIC_ODD_CLIQUE,
	REASON_PORT_DOWN,
	REASON_PORT_SLOW,
	REASON_MEMBER_DOWN,
	REASON_POD_ERROR,
	REASON_POD_SHRUNK,
	REASON_POD_NOT_JOINED,
};

struct event *problem_find(const struct node *node, enum fault fault, const char *subject);
bool problem_has_reason(const struct node *node, enum reason reason, const char *subject);

/* The details of a fault of something that has never been seen working: who expects it. */
json_object *vouched_details(u32 witnesses);

/* Both take over @details, which may be NULL, and do nothing if there is nothing to do. */
__printf(5, 6) void problem_open(struct node *node, enum reason reason, const char *subject,
				 json_object *details, const char *format, ...);
__printf(5, 6) void problem_close(struct node *node, enum fault fault, const char *subject,
				  json_object *details, const char *format, ...);

/* A driver-error. With FAULT_NONE it is only told, and opens no problem. Takes over @details. */
void problem_announce(struct node *node, enum fault fault, const struct diagnosis *diagnosis,
		      struct heard *heard, const char *subject, json_object *details,
		      const char *message);

/* The details of a recovery that is no repair: it says why the problem is closed. */
json_object *closed_because(const char *reason);

/* Withdraws the problems that @matches, or all, with one message. */
void problems_close(struct node *node,
		    bool (*matches)(const struct event *problem, const void *arg), const void *arg,
		    const char *message);

/* For problems_close(): the subject is the device with this id, or one of its links or paths. */
bool problem_involves(const struct event *problem, const void *device_id);

/* An event that is neither a fault nor a recovery. Takes over @details. */
__printf(6, 7) void event_note(struct node *node, const char *kind, const char *subject,
			       const char *reason, json_object *details, const char *format, ...);

/* The worst severity among the subject's open problems. */
enum health problems_health(const struct node *node, const char *subject);

#endif
