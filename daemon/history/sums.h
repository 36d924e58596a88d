/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What each part did in a window, and in the week before it. */
#pragma once

#include "history/reading.h"

struct sum {
	u64 seen_ms;	  /* the time that the growth has built up in */
	u64 values[KEYS]; /* by counter or key, without the growth of unsettled readings */
};

struct part_sums {
	struct part_record record;
	char subject[SUBJECT_SIZE];
	struct sum window;
	u64 unsettled[GL_COUNTERS];	 /* the rest of the window's growth */
	u32 width, speed;		 /* the lowest in the window; 0 if not known */
	u64 saturated[GL_COUNTER_WORDS]; /* counters that were at their maximum in the window */
	/* Of this board's link in any slot, or of this slot's PCIe link. Zero if it has no past. */
	struct sum past;
	u64 past_saturated[GL_COUNTER_WORDS];
};

static inline u64 part_growth(const struct part_sums *part, unsigned int counter)
{
	return add_saturating(part->window.values[counter], part->unsettled[counter]);
}
