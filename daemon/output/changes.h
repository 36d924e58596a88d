/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where the node is below its baseline, whether or not that has opened a problem. */
#pragma once

#include "model/node.h"

/* One respect in which a part is below its baseline. A state has names, and the rest numbers. */
struct change {
	const char *subject, *what;
	const char *baseline_name, *now_name;
	u64 baseline, now;
};

/* Lists both ends of a cable. The caller frees the items, which last until the node changes. */
void list_baseline_changes(const struct node *node, struct vec *changes);
