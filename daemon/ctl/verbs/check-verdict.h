/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The daemon's verdict in one line, with all that keeps it from being a plain OK. */
#ifndef GPULINK_CTL_CHECK_VERDICT_H
#define GPULINK_CTL_CHECK_VERDICT_H

#include "model/event.h"
#include "config/profile.h"
#include "ctl/client/view.h"

struct verdict {
	enum health health;
	const char *qualifier; /* NULL if the health says it all */
	const char *message;
	bool required;	/* the caller asked for what is missing, so it fails */
	bool blind;	/* something cannot be judged, whatever the health */
	bool unsettled; /* that may pass by itself */
};

/* -EINVAL if there is none. */
int health_named(const char *name);

/* @profile may be NULL, and the view then needs no links and no paths. */
struct verdict verdict_on(const struct view *view, const struct profile *profile,
			  bool require_baseline);

const char *verdict_line(const struct verdict *verdict, size_t max_length);

#endif
