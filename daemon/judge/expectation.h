/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What this machine should have, and who vouches for each part. History and a port's word that it
 * is cabled are kept. The other witnesses are heard afresh in each round of the judge, so that
 * nothing stays expected for a reason that no longer holds. The expectation opens no problem.
 */
#ifndef GPULINK_EXPECTATION_H
#define GPULINK_EXPECTATION_H

#include <gpulink/report.h>

struct device;
struct link;
struct node;
struct profile;

/* Sets of these are stored, so their values never change. */
enum witness {
	WITNESS_HISTORY = 1,
	WITNESS_CABLED = 2, /* the hardware's word, from a port map or a LID */
	WITNESS_SITE = 4,
	WITNESS_CATALOGUE = 8,
	WITNESS_HARDWARE = 16,
	WITNESS_SIBLINGS = 32,
};

#define KEPT_WITNESSES (WITNESS_HISTORY | WITNESS_CABLED)
#define SENTENCE_SIZE (3 * (size_t)GL_TEXT_SIZE)

/* 0 is not known. */
struct link_rate {
	u32 width, speed;
	u64 bandwidth;
};

/* Devices of one kind. One that is lost still counts, since it has its own problem. */
struct quota {
	unsigned int missing;
	u32 witnesses;
	char message[SENTENCE_SIZE];
};

struct node_expectation {
	struct quota gpus, switches, nics;
	unsigned int cables_short;
	char doubt[SENTENCE_SIZE]; /* the first thing that no witness can vouch for */
};

/* Each u32 is the set of witnesses for that claim. */
struct device_expectation {
	u32 presence;
	u32 driver;
	u32 fabric;		  /* it has links to other GPUs or to switches */
	u32 nic;		  /* a NIC is missing beside it */
	u32 links;		  /* for @links_short */
	unsigned int links_short; /* with no port to pin them on */

	unsigned int cables;	  /* to other GPUs, as far as they have ever been known */
	struct device *island;	  /* stands for all the like GPUs that the fabric joins to it */
	unsigned int island_size; /* 1 if it is joined to none */
	bool switched, meshed;	  /* it has had a link to a switch, or to a GPU */
	bool in_short_pair;
	bool may_have_links; /* which its reader would list, if it could see the GPU */
	bool has_nic;	     /* beside it, as many as its siblings have */
};

struct path_expectation {
	unsigned int cables; /* direct ones, as far as they have ever been known */
	unsigned int wanted; /* 0 unless there should be more */
	u32 witnesses;
};

/* Steps of the judge. The second may forget NICs, and every pointer to an object then becomes void.
 */
void expect_profile(struct node *node);
void expect_nics(struct node *node);
void expect_parts(struct node *node);

/* Adds to the baseline what a report has just shown of the link. */
void link_learn(struct node *node, struct link *link);
void link_learn_use(struct link *link);

const struct quota *node_quota(const struct node *node, u32 kind);

/* Their names, ending with NULL. */
#define WITNESS_NAMES_SIZE 6
const char *const *witness_names(u32 witnesses, const char *names[WITNESS_NAMES_SIZE]);

u32 profile_witness(const struct profile *profile);

/* It is one of the GPUs that the profile describes. */
bool device_on_board(const struct profile *profile, const struct device *device);

/* Of the type that the profile counts. An xGMI link to a CPU is not. */
bool link_on_board(const struct profile *profile, const struct link *link);

/* It should have links, and not one is known that could be named. */
bool device_lacks_all_links(const struct device *gpu);

bool devices_alike(const struct device *a, const struct device *b);

#endif
