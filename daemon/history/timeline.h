/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Notes what changes on the node without being a fault, and what the kernel says. */
#pragma once

#include "base/json-util.h"
#include "history/note.h"
#include "model/node.h"

/*
 * Call after the judge, at least once a second. @facts is an object in which it remembers what it
 * has noted. That is stored with the notes, so a change while the daemon was stopped is found too.
 */
void timeline_follow(struct node *node, json_object *facts, struct vec *notes);
