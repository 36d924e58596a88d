/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Ending an acceptance, which puts back the baseline that it had lowered. */
#pragma once

#include "model/node.h"

u32 *accepted_count(struct node_record *record, u32 kind);
void link_end_acceptance(struct node *node, struct link *link);
void path_end_acceptance(struct node *node, struct path *path);
void acceptances_end_with_board(struct node *node, struct device *device);
void acceptances_end(struct node *node);
