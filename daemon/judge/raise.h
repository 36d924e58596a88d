/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Opening a problem, with its reason, its cause and its incident. */
#pragma once

#include "judge/reasons.h"
#include "model/problems.h"

bool problem_has_reason(const struct node *node, struct reason reason, const char *subject);
/* Does nothing if that fault is already open. @details may be NULL. */
__printf(5, 6) void problem_open(struct node *node, struct reason reason, const char *subject,
				 const struct detail *details, const char *format, ...);
/* Raises a driver-error. @kind may be EVENT_DRIVER_NOTE, which opens no problem. */
void problem_announce(struct node *node, enum event_kind kind, const struct diagnosis *diagnosis,
		      struct announcement_entry *entry, const char *subject,
		      const struct detail *details, const char *message);

/* For a fault of a part that has never been seen working: the witnesses that expect it. */
#define VOUCHED_BY(witnesses) witness_detail(witnesses, (char[GL_TEXT_SIZE]){})
struct detail witness_detail(u32 witnesses, char text[GL_TEXT_SIZE]);

static inline struct detail peer_detail(const struct link *link)
{
	return text_detail("peer", link->peer_id);
}
