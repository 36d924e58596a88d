/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads what the parts did in a window. */
#pragma once

#include "history/account.h"
#include "history/window.h"

#define SERIES_STEPS 24

struct summary {
	struct vec parts; /* of struct part_sums, by subject */
	struct accounts accounts;
};

/* The sum of some of a part's counters or keys, in equal steps of the window. */
struct series {
	const struct part_sums *part;
	const u64 *keys; /* a bit for each */
	double values[SERIES_STEPS];
	bool watched[SERIES_STEPS];
};

void summary_read(struct database *database, const struct window *window, struct summary *summary);
/* Fills in each struct series of @list. */
void summary_read_series(struct database *database, const struct window *window,
			 struct summary *summary, const struct vec *list);
void summary_release(struct summary *summary);
