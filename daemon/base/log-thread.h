/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A journal on a stalled disk, or a pipe that nobody reads, must not stop the event loop. */
#ifndef GPULINK_LOG_THREAD_H
#define GPULINK_LOG_THREAD_H

#include <stdbool.h>

/* From here on a thread writes the log. If there can be none, the callers go on doing it. */
void log_thread_start(void);

/* The next message will not be dropped. */
bool log_thread_has_room(void);

/* Every message that it took has been written. */
bool log_thread_is_idle(void);

/* Waits for that, two seconds at most. */
void log_thread_flush(void);

#endif
