/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Durations and moments in microseconds, spelled as in systemd.time(7). */
#ifndef GPULINK_CTL_ARGS_TIMES_H
#define GPULINK_CTL_ARGS_TIMES_H

#include "ctl/format/times.h"

/* "90", "1.5h", "1h 30min". A bare number is seconds. */
bool duration_parse(const char *string, u64 *usec);
/* The same, of which 0 is refused. Returns 0, or the exit status after saying what is wrong. */
int duration_argument(const char *what, const char *string, u64 *usec);
/* As journalctl's --since; also "2h" for "-2h", and ISO 8601. NULL leaves @usec alone. */
int moment_argument(const char *option, const char *string, u64 *usec);

/* Whether the argument @next continues @string: "2" "h", "1h" "30min", "today" "8:00". */
bool duration_is_split(const char *string, const char *next);
bool moment_is_split(const char *string, const char *next);

#endif
