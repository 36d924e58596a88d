/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Limits of the daemon's methods that gpulinkctl must know too. */
#ifndef GPULINK_BUS_LIMITS_H
#define GPULINK_BUS_LIMITS_H

#include "base/clock.h"

#define MAX_RELEASE_USEC DAY_USEC
#define MAX_SILENCE_USEC (366 * DAY_USEC)

/* How long Release waits for the probe to let go. */
#define RELEASE_PATIENCE_NS (10 * NSEC_PER_SEC)

#endif
