/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One copy of a round, in three steps. Each is the work of a task. */
#pragma once

#include "load/plan.h"

enum outcome {
	OUTCOME_DONE,
	OUTCOME_CORRUPT,
	OUTCOME_NO_PEER_ACCESS,
	OUTCOME_HUNG,
	OUTCOME_FAILED,
};

struct copy {
	struct gpu *from, *to; /* NULL is the host */
	size_t size;
	double seconds;
	u32 seed;

	enum outcome outcome; /* OUTCOME_DONE for as long as all is well */
	u64 bytes, bytes_per_second;
	char message[256];
};

void copy_prepare(void *copy);
void copy_measure(void *copy);
void copy_check(void *copy);
