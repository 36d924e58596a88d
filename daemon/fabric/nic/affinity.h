/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which NICs belong to the fabric, and which GPUs they serve. */
#ifndef GPULINK_AFFINITY_H
#define GPULINK_AFFINITY_H

#include "base/json-util.h"
#include "model/model.h"

struct output;

const char *nic_role_name(enum nic_role role);

/* Of its best port. 0 if none has been up, and 1 if those that have do not tell. */
u64 nic_best_bandwidth(const struct device *nic);
bool nic_has_expected_port(const struct device *nic);

/* The two are below one root port, so that their traffic need not leave a PCIe switch. */
static inline bool nic_is_beside(const struct device *nic, const struct device *gpu)
{
	return device_pcie_distance(nic, gpu) <= DISTANCE_PXB;
}

/* No NIC of the fabric is nearer to the GPU than this one, which may be lost. */
bool nic_serves(const struct node *node, const struct device *nic, const struct device *gpu);

/*
 * What the ports between two devices below one root port do with their traffic: "redirect" it
 * to the root, or pass it "direct". Empty if that is not known, or they have no such way.
 */
const char *peer_traffic_route(const struct device *a, const struct device *b);

/* The NIC that @subject is, or is a link of; NULL if none. */
const struct device *find_nic(const struct node *node, const char *subject);

/* If @subject is a NIC or one of its links, adds its name and its GPUs to a fault. */
void affinity_annotate(const struct node *node, struct event *fault);

/* These add to the description of a device and of a link. */
void describe_affinity(json_object *object, const struct node *node, const struct device *device);
void describe_port(json_object *object, const struct link *link);

void put_network_metrics(struct output *out, const struct node *node);

#endif
