/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Converts events to and from the JSON of the store and the outputs. */
#pragma once

#include "base/json-util.h"
#include "model/event.h"

/* The caller owns the reference. */
json_object *event_details_to_json(const struct event *event);
struct event *event_from_text(const char *kind, const char *subject, const char *severity,
			      const char *message, const char *details_json);
