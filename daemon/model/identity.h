/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Expectations belong to a slot, and counters to the board in it. A slot is known
 * by its PCI address, which firmware may change, and a board by its UUID or serial.
 */
#ifndef GPULINK_IDENTITY_H
#define GPULINK_IDENTITY_H

#include "model/node.h"

/* Once a run, after the first sweep: is this the remembered machine, at the same addresses? */
void recognise_machine(struct node *node);

/* Before a report is absorbed: is the remembered board in the slot? */
void check_board_in_slot(struct node *node, struct device *device);

/* Whether the identities that both know are the same. False if they have none in common. */
bool board_matches(const struct device_record *record, const struct gl_device_info *info);

/* The counters on the shelf for a board's link, or (with "") for the board. Creates them. */
struct counters *absent_counters_get(struct node *node, const char *board, const char *link);

/* Puts the board's counters on the shelf, and leaves the slot without a board. */
void board_remove_counters(struct node *node, struct device *device);

/* Closes its problems, and drops it from the baseline. Every pointer to an object becomes invalid.
 */
void node_remove_device(struct node *node, struct device *device, const char *why);

#endif
