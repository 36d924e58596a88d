/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Upper bounds on GPU bandwidth, now and at baseline. docs/bandwidth.md gives the method. */
#pragma once

#include "model/node.h"

enum when {
	NOW,
	AT_BASELINE,
	WHENS
};

enum rate {
	RATE_SIGNALLING, /* in one direction, as drivers report it */
	RATE_PAYLOAD,	 /* in both directions, as vendors publish it */
	RATE_KINDS
};

/* Bytes per second. A rate that is 0 at baseline is not known. */
struct figure {
	u64 bytes[WHENS][RATE_KINDS];
};

/* Links that are counted together. */
struct trunk {
	u32 links[WHENS];
	struct figure capacity;
};

/* GPUs that the fabric connects at baseline. NOW is the largest part still connected. */
struct domain {
	u32 type;
	u32 gpus[WHENS];
	struct figure bisection;
	u64 allreduce[WHENS];
};

/* One GPU's inputs to the figures. Compared with memcmp(), so it must have no padding. */
struct gpu_wiring {
	u32 number, gpus; /* its index and the GPU count, so that a removal is a change */
	u32 lost;
	u32 type;
	u32 clique[WHENS];     /* GPUs with the same number reach each other by switches */
	struct trunk ports;    /* all its listed fabric links */
	struct trunk switches; /* the fabric links that end at a switch */
	struct trunk host;
};

struct gpu_bandwidth {
	struct gpu_wiring wiring;
	struct trunk fabric;
	char domain_id[GL_ID_SIZE]; /* the id of the domain's first GPU; empty if none */
	struct domain domain;
	bool in_largest_part;
};

struct pair_wiring {
	struct trunk direct;
	struct figure outside; /* without the fabric */
};

struct path_bandwidth {
	struct pair_wiring wiring;
	struct figure capacity;
	u32 hops[WHENS]; /* 0 without a route over the fabric */
};

struct gpu_bandwidth *gpu_bandwidth(const struct device *gpu);
struct path_bandwidth *path_bandwidth(const struct path *path);

/* Call after judge(). Recomputes the figures and returns true if the wiring has changed. */
bool bandwidth_update(struct node *node);

const char *rate_name(enum rate rate);
/* "signalling_one_way", "baseline_payload_both_ways" and so on. */
const char *figure_key(enum when when, enum rate rate);

/* The first GPU of a domain represents it. */
bool device_heads_domain(const struct device *device);
bool device_in_domain(const struct device *device, const struct device *head, enum when when);

/* A member that knows the domain's cluster and clique; NULL if the domain is node-local. */
const struct device *domain_cluster_member(const struct node *node, const struct device *head);

#define for_each_when(when) for (enum when when = NOW; (when) < WHENS; (when)++)
#define for_each_rate(rate) for (enum rate rate = RATE_SIGNALLING; (rate) < RATE_KINDS; (rate)++)

static inline bool figure_has(const struct figure *figure, enum rate rate)
{
	return figure->bytes[AT_BASELINE][rate];
}

/* For bandwidth.c: updates the wiring of the GPUs and paths. Returns whether any has changed. */
bool wiring_update(struct node *node, const struct vec *gpus);
