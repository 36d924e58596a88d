/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeps a connection to the bus, and the name on it, through a restart or a stall of the bus. */
#pragma once

#include <stdbool.h>

#include <systemd/sd-bus.h>

/* The owner sets the first four members, and zeroes the rest. */
struct bus_keeper {
	sd_event *loop;
	bool user_bus;
	/* Called for each new connection. It may not wait for the bus. */
	int (*export_objects)(sd_bus *connection, void *userdata);
	void *userdata;

	sd_bus *connection; /* while disconnected, a closed one, on which every call fails */
	sd_event_source *retry;
	bool wants_name, has_name, disconnected;
	unsigned int calls_in_backlog;
};

/* These return 0 or a negative errno, which has been logged. */
int bus_keeper_start(struct bus_keeper *keeper);
int bus_keeper_take_name(struct bus_keeper *keeper);

void bus_keeper_stop(struct bus_keeper *keeper);
