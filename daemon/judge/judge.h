/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The judge asks what the node should have (expectation.h) and what was seen of that
 * (evidence.h), and then gives the verdict, less what is excused (excuse.h). It does no I/O, and
 * takes the time from node->time. The verdict works from the root cause outwards, so that a fault
 * replaces the events of what follows from it.
 */
#ifndef GPULINK_JUDGE_H
#define GPULINK_JUDGE_H

#include "judge/raise.h"
#include "judge/evidence.h"
#include "judge/expectation.h"
#include "model/identity.h"

/* Run it after each change, and once a second. Returns false if it has to wait for more reports. */
bool judge(struct node *node);

/* Its steps, in order */
bool judge_must_wait(struct node *node);
void judge_announced_states(struct node *node);
void judge_routes(struct node *node);
void judge_devices(struct node *node);
void judge_announced_roots(struct node *node);
void judge_drivers(struct node *node);
void judge_device_shortages(struct node *node);
void judge_links(struct node *node);
void judge_isolation(struct node *node);
void judge_link_events(struct node *node);
void judge_announcements(struct node *node);
void judge_paths(struct node *node);
void judge_degradation(struct node *node);
void judge_errors(struct node *node);
void judge_link_health(struct node *node);
void judge_fingerprint(struct node *node);
void judge_baseboard(struct node *node);
void judge_health(struct node *node);

/* In place of them all, while it is not known which devices there are. */
void judge_before_enumeration(struct node *node);

/* Why the health is at best unknown; NULL if there is no such reason. */
const char *node_why_unjudged(const struct node *node);
const char *link_why_unjudged(const struct node *node, const struct link *link);
const char *shortage_why_unjudged(const struct node *node);

/* These return whether something is missing that has never been seen. */
bool judge_gpu_shortage(struct node *node, const struct device *gpu);
bool judge_pair_shortage(struct node *node, const struct path *path);
bool fingerprint_differs(const struct node *node);

/* For each cable, before its link-down: each may find that a lesser problem says it better. */
void judge_flapping(struct node *node, struct link *link, bool drops_count);
void judge_missing_cable(struct node *node, struct link *link);
void judge_unlike_link(struct node *node, struct link *link);

/* It flaps, and has lately been down for longer than it has been up. */
bool link_is_mostly_down(const struct node *node, const struct link *link);

/* The message in which a driver has refused the device since it last had one; NULL if none. */
const struct announcement_entry *find_failed_probe(const struct node *node,
						   const struct device *device);

void judge_acknowledge_announced(struct node *node, struct device *device);

/* A release leaves a GPU's PCIe links in view. */
bool device_has_pcie_judged(const struct device *device);

/* New problems of its links and paths would only repeat what is said of the device. */
bool device_fault_hides_link_faults(const struct node *node, const struct device *device);

/* Both drivers have finished loading, and did not put the two GPUs in one hive. */
bool devices_detached(const struct device *a, const struct device *b);

/* NULL if it is not known, or is a switch's port, which only repeats what the GPU says. */
struct link *link_far_gpu_end(const struct link *link);

/* At either end. */
bool link_reads_broken(const struct link *link);

/* Of both ends. */
void link_set_health(struct link *link, enum link_health health);

/* A link of the GPU fabric: neither PCIe nor to a CPU. */
bool link_is_fabric(const struct link *link);

#endif
