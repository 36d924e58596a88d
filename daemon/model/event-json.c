// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/event-json.h"

json_object *event_details_to_json(const struct event *event)
{
	json_object *object = json_new();
	const struct detail *detail;

	vec_for_each(detail, &event->details) {
		if (detail->type == DETAIL_TEXT)
			json_add_string(object, detail->key, detail->text);
		else if (detail->type == DETAIL_FLAG)
			json_add_bool(object, detail->key, detail->number);
		else
			json_add_number(object, detail->key, detail->number);
	}
	return object;
}

static struct detail detail_from_json(const char *key, json_object *value)
{
	if (json_object_is_type(value, json_type_boolean))
		return FLAG_DETAIL(key, json_object_get_boolean(value));
	if (!json_object_is_type(value, json_type_int))
		return text_detail(key, json_object_get_string(value) ?: "");
	/* JSON does not keep the width of a number. */
	if (gl_streq(key, "old_weight") || gl_streq(key, "new_weight"))
		return WEIGHT_DETAIL(key, json_object_get_uint64(value));
	return NUMBER_DETAIL(key, json_object_get_uint64(value));
}

struct event *event_from_text(const char *kind, const char *subject, const char *severity,
			      const char *message, const char *details_json)
{
	_cleanup_(json_putp) json_object *details = json_tokener_parse(details_json);
	struct event *event = event_new(EVENT_UNKNOWN, subject, message);

	for (enum event_kind known = 0; known < N_EVENT_KINDS; known++)
		if (gl_streq(event_kinds[known].name, kind) &&
		    gl_streq(severity_name(known), severity))
			event->kind = known;
	if (!json_object_is_type(details, json_type_object))
		return event;
	json_object_object_foreach(details, key, value)
		event_add_details(event, DETAILS(detail_from_json(key, value)));
	return event;
}
