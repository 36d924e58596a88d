/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A thread for work that may wait on a disk, so that the event loop never does. */
#ifndef GPULINK_WORKER_H
#define GPULINK_WORKER_H

#include <stdbool.h>

#include <systemd/sd-event.h>

struct job {
	void (*run)(struct job *job);  /* in the thread, in the order submitted */
	void (*done)(struct job *job); /* in the event loop; frees the job */
};

struct worker;

int worker_new(sd_event *loop, const char *name, struct worker **ret_worker);
void worker_submit(struct worker *worker, struct job *job);

/* For the shutdown: completes all jobs, or gives up after a few seconds and returns false. */
bool worker_drain(struct worker *worker);

/* Only after a drain that succeeded. */
void worker_free(struct worker *worker);

#endif
