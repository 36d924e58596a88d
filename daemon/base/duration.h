/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Durations as people type them, in the configuration and for gpulinkctl. */
#ifndef GPULINK_DURATION_H
#define GPULINK_DURATION_H

#include "base/clock.h"

/*
 * "1.5h", "1h 30min". A bare number counts in @default_usec; if that is 0, it must be 0 too.
 * Returns NULL, or what is wrong with @text, to be printed after it.
 */
const char *duration_from_text(const char *text, u64 default_usec, u64 *ret_usec);

/* Also for "M", which is refused as a unit but meant as one. */
bool duration_is_unit(const char *word);
bool duration_resembles_unit(const char *word);

#endif
