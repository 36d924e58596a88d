/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the stand-ins for CUDA and HIP have in common. It shares nothing with the product. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

/* Both vendors have the same numbers. */
enum {
	OK = 0,
	INVALID_VALUE = 1,
	OUT_OF_MEMORY = 2,
	NOT_INITIALIZED = 3,
	NO_DEVICE = 100,
	INVALID_DEVICE = 101,
	INVALID_CONTEXT = 201,
	ACCESS_UNSUPPORTED = 217,
	INVALID_HANDLE = 400,
	NOT_READY = 600,
	ACCESS_ALREADY_ENABLED = 704,
	ACCESS_NOT_ENABLED = 705,
	TOO_MANY_PEERS = 711,
	LAUNCH_FAILED = 719,
	SYSTEM_NOT_READY = 802,
};

#define MAX_DEVICES 64

struct device {
	size_t total;
	_Atomic size_t free;
	int integrated, coherent, multicast, most_peers;
	_Atomic int error; /* which every later call repeats */
	bool peers[MAX_DEVICES];
	char address[32], uuid[33];
};

struct stream;
struct event;

extern struct device devices[MAX_DEVICES];
extern int device_count;

/* @visible lists the devices to show, or is NULL for all. */
int start(const char *runtime, const char *visible, bool one_engine);
int check_device(int device);

int can_access(int *can, int device, int peer);
int set_access(int device, int peer, bool enabled);
int allocate(int device, void **address, size_t size);
int allocate_pinned(int device, void **address, size_t size);
int create_stream(int device, struct stream **stream);
int create_event(int device, struct event **event, bool timed);

int queue_copy(void *to, const void *from, size_t size, struct stream *stream);
int queue_fill(void *to, int byte, size_t size, struct stream *stream);
int record(struct event *event, struct stream *stream);
int query(struct event *event);
int synchronize(struct event *event);
int elapsed(float *milliseconds, struct event *from, struct event *to);

#pragma GCC visibility pop
