/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Says once what a reader cannot see. */
#ifndef GPULINK_GAP_LOG_H
#define GPULINK_GAP_LOG_H

#include "model/node.h"

struct gap_log {
	struct vec entries;
	bool stale;
};

void gap_log_update(struct gap_log *log, const struct node *node);
void gap_log_release(struct gap_log *log);

#endif
