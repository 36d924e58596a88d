/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The real recorder, history and explain, without their thread. */
#pragma once

#include <sqlite3.h>

#include "base/json-util.h"
#include "model/node.h"

void warp_history_open(struct node *node, const struct node_record *stored, const char *directory);
void warp_history_follow(void);
void warp_history_mark(const char *job, bool ends, s64 asked_ns, json_object *reply);
/* @argument is "SINCE_USEC UNTIL_USEC [JOB]". */
void warp_history_explain(const char *argument, sqlite3 *store, json_object *reply);
void warp_history_limit(u64 bytes);
void warp_history_stop(void);
