/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Work on a thread of its own, since any call into a runtime may block for good. */
#pragma once

#include "base/util.h"

/* A driver may have to initialize every GPU first, or compile its copying code. */
#define SETUP_SECONDS 60U
/* The largest buffer needs under 3 s on one lane of the slowest PCIe. */
#define COPY_SECONDS 5U

struct task;

/* Runs @work, which has @seconds to end or to call task_allow(). */
struct task *task_start(void (*work)(void *argument), void *argument, unsigned int seconds);

/*
 * Waits for @task, and meanwhile runs down the time of all. Returns false if its time ran out: it
 * is then abandoned, and may still use its argument.
 */
bool task_finish(struct task *task);

/* For the work: it has @seconds from now. */
void task_allow(unsigned int seconds);

/* For the work: sleeps between two polls. Both calls end the thread of an abandoned task. */
void task_pause(void);
