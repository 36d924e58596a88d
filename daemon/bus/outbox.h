/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Signals and logs events, and keeps each until the bus and the log have it: both have a queue
 * that dies with the process, and the bus may be away.
 */
#ifndef GPULINK_OUTBOX_H
#define GPULINK_OUTBOX_H

#include "model/event.h"

struct bus;
struct outbox;

/* Both have every event up to @sequence. */
typedef void (*outbox_delivered_fn)(u64 sequence, void *userdata);

struct outbox *outbox_new(struct bus *bus, outbox_delivered_fn delivered, void *userdata);
void outbox_free(struct outbox *outbox);

/* In the order of their numbers. */
void outbox_add(struct outbox *outbox, struct event *event);

/* Notices that the bus is back, or that the log has caught up. */
void outbox_poll(struct outbox *outbox);

/* For the shutdown: waits a few seconds at most for both. */
void outbox_flush(struct outbox *outbox);

/* Drops what is waiting, for another series of numbers. */
void outbox_clear(struct outbox *outbox);

#endif
