/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Joins the parts: reports go through the model and the judge to the store and the outputs. */
#ifndef GPULINK_MANAGER_H
#define GPULINK_MANAGER_H

#include "output/brief-problems.h"
#include "source/gap-log.h"
#include "listen/listener.h"
#include "source/machine.h"
#include "source/source.h"
#include "store/store.h"
#include "output/textfile.h"

struct bus;
struct outbox;

struct manager {
	sd_event *loop;
	struct config *config;
	struct node node;
	struct store *store;
	struct source *source;
	struct listener *listener;
	struct bus *bus;
	struct outbox *outbox;
	struct textfile *textfile;
	struct gap_log gap_log;
	struct brief_problems brief_problems;

	sd_event_source *tick, *sweep_deadline, *publisher, *sample_poll;
	unsigned int ticks;
	bool ready; /* the first sweep is in, and the bus name is taken */
	struct machine machine;
};

/* Runs until SIGTERM or SIGINT. Returns 0 or a negative errno, which has been logged. */
int manager_run(struct config *config);

#endif
