/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A fact is a mode or a membership whose changes are no faults, but belong on the timeline. */
#pragma once

#include "model/node.h"

#define FACT_SIZE 512

enum fact_status {
	FACT_UNKNOWN, /* it cannot be read now, so the last value stands */
	FACT_KNOWN,
	FACT_INITIAL, /* known, and as every boot leaves it, so no change if it follows one */
};

struct fact {
	const char *name; /* it is stored, and shown among the details */
	const char *kind; /* of its notes */
	const char *noun; /* as in "The clique of 4 GPUs changed" */
	/* One of these is set. A device is asked only while its driver's reader reports on it. */
	enum fact_status (*of_device)(const struct device *device, char value[FACT_SIZE]);
	enum fact_status (*of_node)(const struct node *node, char value[FACT_SIZE]);
};

static inline __printf(2, 3) enum fact_status
	fact_is(char value[FACT_SIZE], const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(value, FACT_SIZE, format, args);
	va_end(args);
	return FACT_KNOWN;
}
