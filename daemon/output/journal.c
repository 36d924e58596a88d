// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>

#include "base/log.h"
#include "model/event-json.h"
#include "output/journal.h"

#define EVENT_MESSAGE_ID "6f1c5b0e8a3d4c7f9b2e41d7a5c08e93"

static char *journal_field(const char *name, const char *value)
{
	char *field = format_string("GPULINK_%s=%s", name, value);

	for (char *c = field; *c != '='; c++)
		*c = (char)toupper((unsigned char)*c);
	return field;
}

void event_log(const struct event *event)
{
	static const int priorities[] = { [HEALTH_OK] = LOG_NOTICE,
					  [HEALTH_WARNING] = LOG_WARNING,
					  [HEALTH_CRITICAL] = LOG_CRIT };
	_cleanup_(freep) char *message =
		format_string("%s: %s", event_kind_name(event), event->message);
	_cleanup_(json_putp) json_object *details = event_details_to_json(event);
	_cleanup_(vec_free_items) struct vec fields = {};

	vec_append(&fields, format_string("MESSAGE_ID=" EVENT_MESSAGE_ID));
	vec_append(&fields, format_string("GPULINK_SEQUENCE=%llu", event->sequence));
	vec_append(&fields, journal_field("kind", event_kind_name(event)));
	vec_append(&fields, journal_field("subject", event->subject));
	vec_append(&fields, journal_field("severity", severity_name(event->kind)));
	json_object_object_foreach(details, key, value)
		vec_append(&fields, journal_field(key, json_object_get_string(value)));
	log_structured(priorities[event_severity(event)], message, (char **)fields.items,
		       fields.count);
}
