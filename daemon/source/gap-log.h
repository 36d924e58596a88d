/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Logs each gap in the readers' coverage once. */
#pragma once

#include "model/node.h"

struct gap_log {
	struct vec entries;
	bool stale;
};

void gap_log_update(struct gap_log *log, const struct node *node);
void gap_log_release(struct gap_log *log);
