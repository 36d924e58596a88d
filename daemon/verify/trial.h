/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A trial watches the node between two fresh readings, while the caller runs a load, and ends in
 * the record of a verification. Like the judge it does no I/O, and takes the time from the node.
 */
#pragma once

#include "base/json-util.h"
#include "model/node.h"

struct trial;

/*
 * @gpus is a list of ids, and empty for the whole node. @asked_ns is when the reading was asked
 * for. Call each of these right after the judge, with the bandwidths up to date.
 */
struct trial *trial_begin(const struct node *node, const struct vec *gpus, s64 asked_ns);
void trial_follow(struct trial *trial, const struct node *node);
/* Returns the record. With @may_record, it goes into the node: call the judge afterwards. */
json_object *trial_end(struct trial *trial, struct node *node, json_object *load, s64 asked_ns,
		       bool may_record);
void trial_free(struct trial *trial);

/* The GPUs, and the rounds of copies for the built-in load. */
json_object *trial_plan(const struct trial *trial, const struct node *node);

/* The most bytes that the account of its load may have. */
size_t trial_load_limit(const struct trial *trial);
/* Why @load does not describe a load, or NULL. */
const char *trial_load_refusal(json_object *load);
