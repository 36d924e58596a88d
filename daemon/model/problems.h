/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The open problems, and the events that are waiting to be stored. Only the judge opens a problem.
 */
#pragma once

#include "model/node.h"

#define MESSAGE_SIZE 512

/* The details of a recovery event that was not caused by a repair. */
#define CLOSED_BECAUSE(reason) DETAILS(text_detail("reason", reason))

/* Numbers a new event. The caller adds its details. */
struct event *node_add_event(struct node *node, enum event_kind kind, const char *subject,
			     const char *message);
/* An event that is neither a fault nor a recovery. @details may be NULL. */
__printf(6, 7) void event_note(struct node *node, enum event_kind kind, const char *subject,
			       const char *reason, const struct detail *details, const char *format,
			       ...);

struct event *problem_find(const struct node *node, enum event_kind fault, const char *subject);
/* Does nothing if there is no such problem. @details may be NULL. */
__printf(5, 6) void problem_close(struct node *node, enum event_kind fault, const char *subject,
				  const struct detail *details, const char *format, ...);
/* Withdraws the problems for which @matches is true, or all of them if it is NULL. */
void problems_close(struct node *node,
		    bool (*matches)(const struct event *problem, const void *arg), const void *arg,
		    const char *message);
/* For problems_close(): the subject is the device with this id, or one of its links or paths. */
bool problem_involves(const struct event *problem, const void *device_id);
/* The worst severity among the subject's open problems. */
enum health problems_health(const struct node *node, const char *subject);
