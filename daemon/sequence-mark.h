/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The number of the last event that was signalled although the disk had not taken
 * it, kept in the service's runtime directory, so that the next run does not use
 * the number again.
 */
#ifndef GPULINK_SEQUENCE_MARK_H
#define GPULINK_SEQUENCE_MARK_H

#include <gpulink/base.h>

void sequence_mark_set(const char *store_id, u64 sequence);

/* 0 if there is none. */
u64 sequence_mark_get(const char *store_id);

#endif
