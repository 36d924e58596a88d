/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What this machine should have, and who vouches for each part. History and a port's word that it
 * is cabled are kept. The other witnesses are heard afresh in each round of the judge, so that
 * nothing stays expected for a reason that no longer holds. The expectation opens no problem.
 */
#ifndef GPULINK_EXPECTATION_H
#define GPULINK_EXPECTATION_H

#include "model/node.h"

/* Steps of the judge */
void expect_profile(struct node *node);
void expect_parts(struct node *node);

const struct shortage *node_shortage(const struct node *node, u32 kind);

/* Their names, ending with NULL. */
#define WITNESS_NAMES_SIZE 6
const char *const *witness_names(u32 witnesses, const char *names[WITNESS_NAMES_SIZE]);

u32 profile_witness(const struct profile *profile);

/* It is one of the GPUs that the profile describes. */
bool device_in_profile(const struct profile *profile, const struct device *device);

/* Of the type that the profile counts. An xGMI link to a CPU is not. */
bool link_in_profile(const struct profile *profile, const struct link *link);

/* It should have links, and not one is known that could be named. */
bool device_lacks_all_links(const struct device *gpu);

bool devices_alike(const struct device *a, const struct device *b);

#endif
