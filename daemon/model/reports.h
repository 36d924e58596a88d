/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How the readers' reports get into the model. */
#pragma once

#include "model/node.h"

/*
 * Takes over the contents of @report, and leaves it with memory to reuse. Between
 * node_begin_listing() and node_end_listing() a source sends all its reports. Any other report of
 * the readers in @reader_mask is then dropped.
 */
void node_take_report(struct node *node, struct gl_report *report);
/* Applies the reports in the feeds, which are held back until the hardware is recognised. */
void node_apply_feeds(struct node *node);
void node_drop_report(struct node *node, const char *device, u32 reader);
/* Call when a reader is stopped on purpose, so that its pending second reads do not time out. */
void node_cancel_confirmations(struct node *node, u32 reader);
void node_begin_listing(struct node *node, unsigned long reader_mask);
void node_end_listing(struct node *node, unsigned long reader_mask);
/* A device's PCIe report is listed by the reader that finds devices of its kind. */
bool listing_covers(unsigned long reader_mask, u32 kind, u32 reader);

/* Every expected reader has reported, and none is still confirming a drop. */
bool node_is_fully_sampled(const struct node *node);
