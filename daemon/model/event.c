// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>

#include "model/event.h"
#include "base/json-util.h"
#include "base/log.h"

#define EVENT_MESSAGE_ID "6f1c5b0e8a3d4c7f9b2e41d7a5c08e93"

const struct fault_kind fault_kinds[FAULT_KINDS] = {
	[FAULT_LINK_DOWN] = { "link-down", "link-up", HEALTH_CRITICAL },
	[FAULT_LINK_DEGRADED] = { "link-degraded", "link-restored", HEALTH_WARNING },
	[FAULT_LINK_FLAPPING] = { "link-flapping", "link-restored", HEALTH_WARNING },
	[FAULT_LINK_ERRORS] = { "link-errors", "link-restored", HEALTH_WARNING },
	[FAULT_PATH_WEIGHT_INCREASED] = { "path-weight-increased", "path-restored",
					  HEALTH_WARNING },
	[FAULT_PATH_LOST] = { "path-lost", "path-restored", HEALTH_CRITICAL },
	[FAULT_DEVICE_LOST] = { "device-lost", "device-restored", HEALTH_CRITICAL },
	[FAULT_DEVICE_ISOLATED] = { "device-isolated", "device-restored", HEALTH_CRITICAL },
	[FAULT_DEVICE_STALLED] = { "device-stalled", "device-restored", HEALTH_WARNING },
	[FAULT_DEVICE_ERRORS] = { "device-errors", "device-restored", HEALTH_WARNING },
	[FAULT_FABRIC_REDUCED] = { "fabric-degraded", "fabric-restored", HEALTH_WARNING },
	[FAULT_FABRIC_FAILED] = { "fabric-degraded", "fabric-restored", HEALTH_CRITICAL },
	[FAULT_DRIVER_WARNING] = { "driver-error", "device-restored", HEALTH_WARNING },
	[FAULT_DRIVER_FATAL] = { "driver-error", "device-restored", HEALTH_CRITICAL },
};

const char *health_name(enum health health)
{
	static const char *const names[] = { "ok", "unknown", "warning", "critical" };

	return names[health];
}

struct event *event_new(const char *kind, const char *subject, const char *severity,
			const char *message, const char *details)
{
	struct event *event = new0(struct event);

	event->refs = 1;
	gl_set_string(event->kind, kind);
	gl_set_string(event->subject, subject);
	gl_set_string(event->severity, severity);
	event->message = must(strdup(message));
	drop_cut_character(event->message);
	event->details = must(strdup(details));
	for (enum fault fault = FAULT_NONE + 1; fault < FAULT_KINDS; fault++)
		if (gl_streq(fault_kinds[fault].name, kind) &&
		    gl_streq(health_name(fault_kinds[fault].severity), severity))
			event->fault = fault;
	if (event->fault) {
		_cleanup_(json_putp) json_object *parsed = event_details(event);

		event->incident =
			json_object_get_uint64(json_object_object_get(parsed, "incident"));
	}
	return event;
}

struct event *event_ref(struct event *event)
{
	event->refs++;
	return event;
}

void event_unref(struct event *event)
{
	if (--event->refs)
		return;
	free(event->message);
	free(event->details);
	free(event);
}

void events_copy(struct vec *to, const struct vec *from)
{
	struct event *event;

	vec_for_each(event, from)
		vec_append(to, event_ref(event));
}

void events_release(struct vec *events)
{
	struct event *event;

	vec_for_each(event, events)
		event_unref(event);
	vec_release(events);
}

json_object *event_details(const struct event *event)
{
	json_object *details = json_tokener_parse(event->details);

	if (json_object_is_type(details, json_type_object))
		return details;
	json_object_put(details);
	return json_new();
}

static char *journal_field(const char *name, const char *value)
{
	char *field = format_string("GPULINK_%s=%s", name, value);

	for (char *c = field; *c != '='; c++)
		*c = (char)toupper((unsigned char)*c);
	return field;
}

static int journal_priority(const struct event *event)
{
	if (gl_streq(event->severity, health_name(HEALTH_CRITICAL)))
		return LOG_CRIT;
	return event->fault ? LOG_WARNING : LOG_NOTICE;
}

void event_log(const struct event *event)
{
	_cleanup_(freep) char *message = format_string("%s: %s", event->kind, event->message);
	_cleanup_(json_putp) json_object *details = event_details(event);
	struct vec fields = {};

	vec_append(&fields, format_string("MESSAGE_ID=" EVENT_MESSAGE_ID));
	vec_append(&fields, format_string("GPULINK_SEQUENCE=%llu", event->sequence));
	vec_append(&fields, journal_field("kind", event->kind));
	vec_append(&fields, journal_field("subject", event->subject));
	vec_append(&fields, journal_field("severity", event->severity));
	json_object_object_foreach(details, key, value)
		vec_append(&fields, journal_field(key, json_object_get_string(value)));

	log_structured(journal_priority(event), message, (char **)fields.items, fields.count);

	vec_free_items(&fields);
}
