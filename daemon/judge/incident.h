/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Why a new problem has come about: the announcement behind it, and the incident that it is in. */
#ifndef GPULINK_INCIDENT_H
#define GPULINK_INCIDENT_H

#include "model/node.h"

/* The announcement that best explains this fault, or NULL. */
struct announcement_entry *incident_find_cause(const struct node *node, enum event_kind fault,
					       const char *subject);

/*
 * The open problem whose incident a new one joins, or NULL if it is a root itself.
 * @cause may be NULL.
 */
const struct event *incident_find_root(const struct node *node, enum event_kind fault,
				       const char *subject, const struct announcement_entry *cause);

#endif
