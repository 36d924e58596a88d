/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sorts the parts of a window into groups of siblings, and measures how busy each was. */
#pragma once

#include "explain/clue.h"

/* In bytes a second. Less is chatter. */
#define IDLE_LOAD 1e5

/* What healthy errors may grow with. */
struct exposure {
	double seconds;
	double load[2]; /* bytes a second, sent and received; never 0 */
};

struct member {
	const struct part_sums *part;
	struct exposure window, past;
	struct member *far;    /* the other end of its cable, if that is a member */
	struct member *device; /* itself for a device; NULL if that is no member */
	bool unmatched;	       /* it counted something that no sibling could be compared with */
	struct clue clues[2];  /* the strongest first */
};

/* Siblings, the least busy first. */
struct group {
	struct member **members;
	unsigned int count;
	bool cousins; /* just of one type and in no order, for the unmatched ones */
};

struct census {
	struct member *members; /* the parts that were seen, by subject */
	struct member **grouped;
	unsigned int count;
};

void census_take(struct census *census, const struct vec *parts);
void census_release(struct census *census);
/* Start with a zeroed @group. */
bool census_next_group(const struct census *census, struct group *group);
/* All uplinks as cousins. Returns false if none is unmatched. */
bool census_uplinks(const struct census *census, struct group *ret);

static inline double total_load(const struct exposure *exposure)
{
	return exposure->load[0] + exposure->load[1];
}

/* How many times as busy @a was as @b, in the direction in which that is most. */
static inline double load_ratio(const struct exposure *a, const struct exposure *b)
{
	return max(a->load[0] / b->load[0], a->load[1] / b->load[1]);
}

bool counts_bytes(const struct part_sums *part);
/* Keeps @clue if it is among the member's strongest. */
void member_add_clue(struct member *member, const struct clue *clue);
