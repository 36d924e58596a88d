/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Counters that grow for weeks, which would take hours through the simulator's files. */
#pragma once

#include "model/node.h"

/*
 * Adds a minute of work to the counters of each reader's last report, and hands those to the model.
 * Every link carries traffic and meets congestion, and a tenth of them correct errors. With @noisy
 * every counter of every link grows, except those of drops. The next real sample restarts them.
 */
void load_add_minute(struct node *node, bool noisy);
