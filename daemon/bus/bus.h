/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The D-Bus interface, as org.gpulink1(5) describes it. */
#ifndef GPULINK_BUS_H
#define GPULINK_BUS_H

#include "bus/protocol.h"
#include "store/store.h"

struct bus;

/* What the bus needs from the layers above it. */
struct bus_ops {
	const char *(*source_name)(void *userdata);
	/* Judges and saves the node, which an administrator has just changed. */
	void (*apply)(void *userdata);
	/* Returns NULL, or why the old configuration stays. The caller frees that. */
	char *(*reload)(void *userdata);
	/* Closes the drivers for @usec. 0 opens them again. */
	void (*release)(void *userdata, u64 usec);
	bool (*holds_drivers)(void *userdata);
};

/* Call bus_set_store() before the loop runs. */
int bus_new(sd_event *loop, struct node *node, const struct bus_ops *ops, void *userdata,
	    struct bus **ret_bus);
void bus_set_store(struct bus *bus, struct store *store);
int bus_take_name(struct bus *bus);
void bus_free(struct bus *bus);

/* NULL while the daemon does not own its name, since subscribers match on that. */
sd_bus *bus_connection(const struct bus *bus);

void bus_emit_event(struct bus *bus, const struct event *event);
void bus_emit_store_id(struct bus *bus);
/* Signals the objects and properties that differ from the last call. */
void bus_emit_changes(struct bus *bus);

/* Replies to the callers of Release(), once the drivers are closed or the timeout has passed. */
void bus_answer_releases(struct bus *bus);

#endif
