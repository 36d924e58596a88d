/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include <time.h>

#include <gpulink/base.h>

#define MINUTE_NS (60 * NSEC_PER_SEC)
#define HOUR_NS (60 * MINUTE_NS)
#define DAY_NS (24 * HOUR_NS)

#define USEC_PER_MSEC 1000ULL
#define USEC_PER_SEC 1000000ULL
#define MINUTE_USEC (60 * USEC_PER_SEC)
#define HOUR_USEC (60 * MINUTE_USEC)
#define DAY_USEC (24 * HOUR_USEC)

static inline s64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}
