/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Critical problems that have lately been mended, which a scrape may not have seen open. */
#ifndef GPULINK_BRIEF_PROBLEMS_H
#define GPULINK_BRIEF_PROBLEMS_H

#include "model/node.h"

struct mended {
	struct event *problem;
	u64 usec;
};

struct brief_problems {
	struct vec open;   /* events */
	struct vec mended; /* the latest of each fault and subject */
};

/* Takes events in the order of their numbers. An earlier run of them may be given again. */
void brief_problems_take(struct brief_problems *brief, struct event *event);
void brief_problems_expire(struct brief_problems *brief, u64 now_usec);
void brief_problems_release(struct brief_problems *brief);

#endif
