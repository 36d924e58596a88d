/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Work on one GPU's stream, from a task. Each call waits for it, and returns the runtime's error.
 */
#pragma once

#include "load/plan.h"

int stream_open(struct gpu *gpu, size_t size);

int stream_clear(struct gpu *gpu, size_t size);
int stream_copy(struct gpu *gpu, void *to, const void *from, size_t size);

struct batch {
	void *to, *from;
	size_t size;
	unsigned int copies;
	bool back_first; /* each copy follows one in the other direction */
};

/* @seconds is by the GPU's own clock. */
int stream_time(struct gpu *gpu, const struct batch *batch, double *seconds);
