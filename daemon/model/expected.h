/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the judge expects of each part, and the evidence for it. The outputs show both. */
#ifndef GPULINK_MODEL_EXPECTED_H
#define GPULINK_MODEL_EXPECTED_H

#include <gpulink/report.h>

struct device;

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
struct shortage {
	unsigned int missing;
	u32 witnesses;
	char message[SENTENCE_SIZE];
};

struct node_expectation {
	struct shortage gpus, switches, nics;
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

	unsigned int cables;	    /* to other GPUs, as far as they have ever been known */
	struct device *domain_head; /* stands for all the like GPUs that the fabric joins to it */
	unsigned int domain_size;   /* 1 if it is joined to none */
	bool switched, meshed;	    /* it has had a link to a switch, or to a GPU */
	bool in_short_pair;
	bool has_spare_ports; /* by design, so a port that was never up is no doubt */
	bool may_have_links;  /* which its reader would list, if it could see the GPU */
	bool has_nic;	      /* beside it, as many as its siblings have */
};

struct path_expectation {
	unsigned int cables; /* direct ones, as far as they have ever been known */
	unsigned int wanted; /* 0 unless there should be more */
	u32 witnesses;
};

/* From best to worst. */
enum evidence {
	SEEN_WORKING,
	NOT_REPORTED, /* the hardware has no way to tell */
	NOT_SEEN,
	SEEN_BROKEN,
};

#endif
