/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Drops the capabilities that the unit grants. Each call affects only the calling thread. */
#pragma once

#include <stdbool.h>

void privileges_keep_from_children(void);
bool privileges_has_sys_admin(void);

/* Drops CAP_PERFMON, and CAP_SYS_ADMIN and CAP_BPF unless @works, a bpf() call, needs them. */
void privileges_drop_bpf(bool (*works)(void *userdata), void *userdata);

/* Call once the kernel log is open and the machine's UUID has been read. */
void privileges_drop_after_start(void);

/* For a thread that only writes files or the log. */
void privileges_drop_in_thread(void);
