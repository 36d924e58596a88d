/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Notes what changes on the node without being a fault, and what the kernel says. */
#pragma once

#include "base/json-util.h"
#include "timeline/note.h"
#include "model/node.h"

/*
 * Call after the judge, at least once a second. @facts is an object in which it remembers what it
 * has noted. That is stored with the notes, so a change while the daemon was stopped is found too.
 */
void timeline_follow(struct node *node, json_object *facts, struct vec *notes);

/*
 * A change waits some seconds for other devices to make it too, and the repeats of a kernel line
 * are counted for up to an hour. Call this after timeline_follow() to note the changes now, and if
 * @stopping the repeats too.
 */
void timeline_flush(struct node *node, json_object *facts, struct vec *notes, bool stopping);
