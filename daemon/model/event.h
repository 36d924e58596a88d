/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An event never changes once it is numbered, so the store's thread may read it. */
#ifndef GPULINK_EVENT_H
#define GPULINK_EVENT_H

#include <json.h>

#include <gpulink/report.h>

#include "base/util.h"

/* A link's id, or a path's: two parts and a separator. */
#define SUBJECT_SIZE (2 * (size_t)GL_ID_SIZE)

/* The health of a device or the node, from best to worst; an event's severity too. */
enum health {
	HEALTH_OK,
	HEALTH_UNKNOWN,
	HEALTH_WARNING,
	HEALTH_CRITICAL
};

enum fault {
	FAULT_NONE, /* the event opens no problem */
	FAULT_LINK_DOWN,
	FAULT_LINK_DEGRADED,
	FAULT_LINK_FLAPPING,
	FAULT_LINK_ERRORS,
	FAULT_PATH_WEIGHT_INCREASED,
	FAULT_PATH_LOST,
	FAULT_DEVICE_LOST,
	FAULT_DEVICE_ISOLATED,
	FAULT_DEVICE_STALLED,
	FAULT_DEVICE_ERRORS,
	FAULT_FABRIC_REDUCED,
	FAULT_FABRIC_FAILED,
	FAULT_DRIVER_WARNING,
	FAULT_DRIVER_FATAL,
	FAULT_KINDS,
};

struct fault_kind {
	const char *name;
	const char *recovery;
	enum health severity;
};

extern const struct fault_kind fault_kinds[FAULT_KINDS];

/* It outlasts its cause, until it is acknowledged or has long been quiet. */
static inline bool fault_is_latched(enum fault fault)
{
	return fault == FAULT_LINK_FLAPPING || fault == FAULT_LINK_ERRORS ||
	       fault == FAULT_DEVICE_ERRORS;
}

struct event {
	unsigned int refs; /* the main thread's alone */
	u64 sequence;
	u64 usec;
	enum fault fault;
	u64 incident;
	char kind[32];
	char severity[16];
	char subject[SUBJECT_SIZE];
	char *message;
	char *details; /* a JSON object */
};

const char *health_name(enum health health);

struct event *event_new(const char *kind, const char *subject, const char *severity,
			const char *message, const char *details);
struct event *event_ref(struct event *event);
void event_unref(struct event *event);
void events_copy(struct vec *to, const struct vec *from);
void events_release(struct vec *events);

/* Never NULL. The caller puts it. */
json_object *event_details(const struct event *event);

void event_log(const struct event *event);

#endif
