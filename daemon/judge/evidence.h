/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What was really seen of each device and link. The evidence opens no problem. */
#ifndef GPULINK_EVIDENCE_H
#define GPULINK_EVIDENCE_H

#include "model/node.h"

/* Steps of the judge. These two come before the expectation, which asks what is in view. */
void observe_devices(struct node *node);
void observe_cables(struct node *node);

/* These say, of what is expected, whether it works, is broken, or is not seen and why. */
void find_link_evidence(struct node *node);
void find_device_evidence(struct node *node);

/* The second read of a drop failed; or it hangs, and the judge has given up waiting for it. */
bool link_is_unconfirmed(const struct node *node, const struct link *link);

bool device_unbound_too_long(const struct node *node, const struct device *device);

/* Any of its links to other GPUs or switches works, or without ports any of its routes. */
bool device_has_working_link(const struct device *gpu);

/* Nothing is known of what its links can carry now. */
bool device_links_are_unknown(const struct device *gpu);

/* Between the evidence*.c files */

void find_likely_peers(struct node *node);

/* Two loose ends, and no more, are one cable. Returns whether it has joined any. */
bool pair_peerless_links(struct node *node);

#endif
