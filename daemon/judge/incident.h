/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds a new problem's cause and the incident that it belongs to. */
#pragma once

#include "model/node.h"

/* The announcement that best explains this fault, or NULL. */
struct announcement_entry *incident_find_cause(const struct node *node, enum event_kind fault,
					       const char *subject);

/* The open problem whose incident a new fault joins, or NULL for none. @cause may be NULL. */
const struct event *incident_find_root(const struct node *node, enum event_kind fault,
				       const char *subject, const struct announcement_entry *cause);
