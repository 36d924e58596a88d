/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A silenced subject is judged and recorded as ever, but does not count in the node's health. */
#ifndef GPULINK_SILENCE_H
#define GPULINK_SILENCE_H

#include "model/node.h"

/* A @duration_usec of 0 lifts it. Returns false if there are too many. */
bool silence_set(struct node *node, const char *subject, u64 duration_usec, const char *reason);
void silences_expire(struct node *node);
void silences_end_with_board(struct node *node, const struct device *device);

/*
 * A silence covers its subject, a device's links and paths, both ends of a cable,
 * and the paths that have suffered from it in the same @incident (0 for none).
 */
bool silence_covers(const struct node *node, const struct silence_record *silence,
		    const char *subject, u64 incident);
bool is_silenced(const struct node *node, const char *subject, u64 incident);

#endif
