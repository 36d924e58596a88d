/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the files of this fabric share. */
#ifndef GPULINK_FABRIC_NIC_NIC_H
#define GPULINK_FABRIC_NIC_NIC_H

#include "model/fabric.h"

extern const struct fabric_source_ops nic_source;

const char *nic_role_name(enum nic_role role);
bool nic_has_expected_port(const struct device *nic);
bool nic_is_accepted_as_down(const struct device *nic);
bool nic_is_beside_a_gpu(const struct node *node, const struct device *nic);
/* Whether so many NICs could be a full set of rails for the node's GPUs. */
bool nics_share_out(const struct node *node, unsigned int nics);
/*
 * What the ports between two devices below one root port do with their traffic: "redirect" it
 * to the root, or pass it "direct". Empty if that is not known, or they share no root port.
 */
const char *peer_traffic_route(const struct device *a, const struct device *b);

void nic_assign_roles(struct node *node);
/* Gives fabric NICs their witnesses, and takes in those that the guess of roles has left out. */
void expect_rails(struct node *node);
void nic_expect_beside_gpus(struct node *node, const struct vec *group);
/* If the fault is of a NIC or one of its links, adds the NIC's name and the GPUs that it serves. */
void nic_annotate(const struct node *node, struct event *fault);

void nic_describe_device(json_object *object, const struct node *node, const struct device *device);
void nic_describe_link(json_object *object, const struct link *link);
void nic_put_metrics(struct output *out, const struct node *node);

#endif
