/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the parts that stand out in a window, from their siblings or from their own past. */
#pragma once

#include "history/sums.h"

struct suspect {
	const struct part_sums *part;
	const char *reason;	/* a fixed code */
	char why[256];		/* a sentence */
	u64 plotted[KEYS / 64]; /* a bit for each counter or key that its sparkline adds up */
};

/* Appends a struct suspect for each of @parts that stands out, worst first. It uses no model. */
void find_suspects(const struct vec *parts, struct vec *suspects);
