/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Recently repaired critical problems, which may have opened and closed between two scrapes. */
#pragma once

#include "model/node.h"

struct repaired_problem {
	struct event *problem;
	u64 usec;
};

struct brief_problems {
	struct vec open;     /* events */
	struct vec repaired; /* the latest for each fault and subject */
};

/* Takes events in sequence order. A run of earlier events may be replayed. */
void brief_problems_take(struct brief_problems *brief, struct event *event);
void brief_problems_expire(struct brief_problems *brief, u64 now_usec);
void brief_problems_release(struct brief_problems *brief);
