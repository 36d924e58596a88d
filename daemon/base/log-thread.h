/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A journal on a stalled disk, or a pipe that nobody reads, must not stop the event loop. */
#pragma once

#include <stdbool.h>

/* Moves log writes to a thread. If the thread cannot be started, logging stays synchronous. */
void log_thread_start(void);

/* Whether the next message can be queued without being dropped. */
bool log_thread_has_room(void);

/* Whether every queued message has been written. */
bool log_thread_is_idle(void);

/* Waits up to two seconds for the queued messages to be written. */
void log_thread_flush(void);
