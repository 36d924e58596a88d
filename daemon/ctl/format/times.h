/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Durations and times of day as text, from microseconds. */
#ifndef GPULINK_CTL_TIMES_H
#define GPULINK_CTL_TIMES_H

#include "base/clock.h"

static inline u64 now_usec(clockid_t clock)
{
	return clock_ns(clock) / NSEC_PER_USEC;
}

void sleep_usec(u64 usec);

/* These last until text_release(). */
const char *duration_text(u64 usec);
const char *moment_text(u64 usec);
/* "2026-01-31 08:00:00 (5min ago)" */
const char *moment_relative_text(u64 usec);

#endif
