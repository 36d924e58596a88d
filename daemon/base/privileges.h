/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Drops the capabilities that the unit grants. Each call affects only the calling thread. */
#pragma once

#include <stdbool.h>

void privileges_keep_from_children(void);

/* Drops CAP_PERFMON, and also CAP_BPF if @works, which tries a bpf() call, succeeds without it. */
void privileges_drop_bpf(bool (*works)(void *userdata), void *userdata);

/* Call once the kernel log is open and the machine's UUID has been read. */
void privileges_drop_after_start(void);

/* For a thread that only writes files or the log. */
void privileges_drop_in_thread(void);
