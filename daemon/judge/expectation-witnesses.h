/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Between the expectation*.c files. A @group is a list of devices that are alike. */
#ifndef GPULINK_EXPECTATION_WITNESSES_H
#define GPULINK_EXPECTATION_WITNESSES_H

#include "judge/excuse.h"
#include "judge/judge.h"
#include "config/profile.h"

#define GPUS_PER_BASEBOARD 8

/* That each GPU of a group has so many links of one type. */
struct link_claim {
	u32 type;
	unsigned int count;
	u32 witness;
	bool exact;	      /* the number is the board's own, and not taken from the siblings */
	bool judged_by_pairs; /* which links are missing, as in a full mesh */
};

/* Each witness, in the order in which they are heard */
void expect_profile_gpus(struct node *node);
void expect_whole_domains(struct node *node, const struct vec *group);
void expect_profile_links(struct node *node);
void expect_like_siblings(struct node *node, const struct vec *group);
void expect_drivers(struct node *node, const struct vec *group);
void expect_rates(struct node *node, const struct vec *groups);
void find_switch_doubts(struct node *node);
void find_doubts(struct node *node, const struct vec *group);

/* A site profile settles only the doubts of which it speaks. */
enum doubt {
	DOUBT_GPUS,
	DOUBT_LINKS,
	DOUBT_PCIE,
	DOUBT_NICS,
};

/* These keep the first that is made in a round. */
__printf(4, 5) void shortage_add(struct shortage *shortage, unsigned int missing, u32 witness,
				 const char *format, ...);
__printf(3, 4) void doubt(struct node *node, enum doubt topic, const char *format, ...);

/* Expects idle ports to make up the number, and notes what is left as the GPU's shortage. */
void expect_ports(const struct node *node, const struct vec *group, const struct link_claim *claim);
void expect_pair(struct path *path, unsigned int cables, u32 witness);
void link_vouch(struct link *link, u32 witness);
void link_clear_witnesses(struct link *link);
void link_reset_baseline(struct link *link);
void link_raise_baseline(struct link *link, struct link_rate rate, u32 witness);

bool link_counts_as(const struct link *link, u32 type);

/* Counts those that are expected or given up. */
unsigned int count_links(const struct device *gpu, u32 type);
unsigned int count_idle_ports(const struct device *gpu, u32 type);

/* Its links can be counted: they are in view, and not switched off by MIG. */
bool gpu_links_are_countable(const struct device *gpu);

/* No GPU or switch is missing, and none is away whose cables are not known. */
bool group_is_complete(const struct node *node, const struct vec *group);

bool any_is_switched(const struct vec *group);

/* How many GPUs its islands lack for a power of two each. */
unsigned int count_missing_gpus(const struct vec *group);

/* The profile in force says how many such links the GPU has. */
bool profile_counts_links(const struct node *node, const struct device *gpu, u32 type);
bool is_in_catalogue(const struct node *node, const struct device *gpu);

/* Whether the hardware's word for what a PCIe link can do is to be believed. */
bool link_maximum_is_trusted(const struct node *node, const struct link *link);

/* More than two thirds: a ring of four has cables between exactly two thirds of its pairs. */
static inline unsigned int clear_majority(unsigned int count)
{
	return 2 * count / 3 + 1;
}

/* The highest value that @needed of the @count reach; 0 if there are not so many. Sorts them. */
u64 value_reached_by(u64 *values, unsigned int count, unsigned int needed);

static inline bool is_power_of_two(unsigned int number)
{
	return __builtin_popcount(number) == 1;
}

static inline struct device *group_first(const struct vec *group)
{
	return group->items[0];
}

#endif
