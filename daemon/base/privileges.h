/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Giving up the capabilities that the unit grants. They belong to a thread, not to the process. */
#ifndef GPULINK_PRIVILEGES_H
#define GPULINK_PRIVILEGES_H

#include <stdbool.h>

void privileges_keep_from_children(void);

/* Keeps CAP_BPF only if @works, which tries a call to bpf(), fails without it. */
void privileges_drop_bpf(bool (*works)(void *userdata), void *userdata);

/* Once the kernel log is open and the machine's UUID has been read. */
void privileges_drop_after_start(void);

/* For a thread that only writes files or the log. */
void privileges_drop_in_thread(void);

#endif
