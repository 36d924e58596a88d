/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How the readers' reports get into the model. */
#ifndef GPULINK_MODEL_REPORTS_H
#define GPULINK_MODEL_REPORTS_H

#include "model/node.h"

/*
 * Takes a report in, and leaves @report with memory to reuse. Between
 * node_begin_listing() and node_end_listing() a source sends all that it has;
 * what it leaves out, of the readers in @reader_mask, is gone.
 */
void node_take_report(struct node *node, struct gl_report *report);
/* Takes in again what the feeds hold, which waits for the hardware to be recognised. */
void node_apply_feeds(struct node *node);
void node_drop_report(struct node *node, const char *device, u32 reader);
/* The reader was stopped on purpose, so its second reads are not to be taken for hanging. */
void node_cancel_confirmations(struct node *node, u32 reader);
void node_begin_listing(struct node *node, unsigned long reader_mask);
void node_end_listing(struct node *node, unsigned long reader_mask);
/* A device's PCIe side belongs with the reader that finds devices of its kind. */
bool listing_covers(unsigned long reader_mask, u32 kind, u32 reader);

/* Every reader that has been announced has reported, and none is making sure of a drop. */
bool node_is_fully_sampled(const struct node *node);

#endif
