/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The number of the last event that was announced, kept outside the database, which may not have
 * taken the event, so that the next run does not use the number again.
 */
#ifndef GPULINK_SEQUENCE_MARK_H
#define GPULINK_SEQUENCE_MARK_H

#include <gpulink/base.h>

/* With a NULL @directory there is no mark. */
void sequence_mark_set(const char *directory, const char *store_id, u64 sequence);
void sequence_mark_remove(const char *directory);

/* 0 if there is none. */
u64 sequence_mark_get(const char *directory, const char *store_id);

#endif
