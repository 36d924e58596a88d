// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "history/timeline.h"

void timeline_follow(struct node *node, json_object *facts, struct vec *notes)
{
	if (gl_streq(json_get_string(facts, "boot_id"), node->record.boot_id))
		return;
	json_add_string(facts, "boot_id", node->record.boot_id);
	note_add(notes, node->time.wall_usec - node->time.uptime_ns / NSEC_PER_USEC, "boot", "",
		 NULL, "The node booted");
}
