/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the caller asks for, and the state of each GPU and copy in it. */
#pragma once

#include "load/runtime.h"

#define HOST "host"

struct gpu {
	const char *id, *uuid;
	const struct runtime *runtime;
	int numa_node; /* negative if unknown */
	bool busy;

	int device;
	size_t total_memory, buffer_size;
	size_t taken; /* the most that is in use on any of its partitions */
	/* One of each is enough, since a GPU has at most one copy in a round. */
	void *buffer, *host_buffer, *stream, *start, *end;
	const struct gpu *peer; /* the last that it was given access to */
	int multicast;		/* negative if unknown */
	int error;
	bool host_refused; /* the error is that of pinning the host buffer */
};

/* An end that is NULL is the host. */
struct route {
	struct gpu *from, *to;
};

struct plan {
	struct vec gpus;   /* those that have a runtime */
	struct vec rounds; /* each a struct vec of struct route */
	u64 round_usec;
	bool force;
};

static inline const char *end_name(const struct gpu *end)
{
	return end ? end->id : HOST;
}

/* Ends the program if the plan is not valid. */
void plan_read(struct plan *plan, int fd);
