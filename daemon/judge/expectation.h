/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the node should have, and which witnesses vouch for each part. Only WITNESS_HISTORY and
 * WITNESS_CABLED persist. The others are evaluated again in each round of the judge, so that
 * nothing stays expected for a reason that no longer holds. This stage opens no problem.
 */
#pragma once

#include "model/node.h"

/* Steps of the judge */
void expect_profile(struct node *node);
void expect_parts(struct node *node);

const struct shortage *node_shortage(const struct node *node, u32 kind);

/* Fills @names with the names of the @witnesses, NULL-terminated, and returns it. */
#define WITNESS_NAMES_SIZE 6
const char *const *witness_names(u32 witnesses, const char *names[WITNESS_NAMES_SIZE]);

u32 profile_witness(const struct profile *profile);

/* Whether the device is one of the GPUs that the profile describes. */
bool device_in_profile(const struct profile *profile, const struct device *device);

/* Whether the link has the type that the profile counts, and is not just a route to a CPU. */
bool link_in_profile(const struct profile *profile, const struct link *link);

/* The GPU should have fabric links, but none has ever been known. */
bool device_lacks_all_links(const struct device *gpu);

bool devices_alike(const struct device *a, const struct device *b);
