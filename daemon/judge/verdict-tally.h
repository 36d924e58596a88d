/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Whether the outages that have been counted are too many. */
#pragma once

#include "judge/verdict-reputation.h"

struct outage_tally {
	unsigned int outages;
	u64 first_usec;
};

/* An outage may also lie ahead, if the clock is wrong. */
bool outage_is_within(const struct node *node, u64 usec, s64 span_ns);
/* The part's own outages, and for a GPU or a pair those of its links too. */
struct outage_tally tally_outages(const struct node *node, const struct reputation_part *part);
/* Whether the part is condemned, or a GPU or the pair that it joins. */
bool is_held(const struct node *node, const struct reputation_part *part);
/* Lifts what the part's last outage may have brought about, for judge_tallies() to decide anew. */
void tally_reopen(struct node *node, const struct reputation_part *part);
/* Drops the outages of links and paths that would condemn @part again. */
void tally_restart(struct node *node, const struct reputation_part *part);
void judge_tallies(struct node *node);
