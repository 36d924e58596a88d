/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Signals and logs events, and keeps each until the broker and the log have received it: their
 * queues in this process are lost in a crash, and the broker may be down.
 */
#ifndef GPULINK_OUTBOX_H
#define GPULINK_OUTBOX_H

#include "model/event.h"

struct bus;
struct outbox;
struct store;

/* Tells @store which events have been delivered. */
struct outbox *outbox_new(struct bus *bus, struct store *store);
void outbox_free(struct outbox *outbox);

/* Events must be added in the order of their sequence numbers. */
void outbox_add(struct outbox *outbox, struct event *event);

/* Retries after a disconnection, or once the log has caught up. */
void outbox_poll(struct outbox *outbox);

/* Waits a few seconds at most for delivery, at shutdown. */
void outbox_flush(struct outbox *outbox);

/* Drops the waiting events, when the store has renumbered them. */
void outbox_clear(struct outbox *outbox);

#endif
