/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Links whose status says down, though traffic has arrived over them. */
#pragma once

#include "model/node.h"

/* The state that the link's reader gives, or its far end's if that status is known to be wrong. */
u32 undisputed_state(const struct node *node, const struct link *link);
/* Warns of a cable that works despite its status. @link is the end that owns it. */
void judge_dispute(struct node *node, struct link *link);
