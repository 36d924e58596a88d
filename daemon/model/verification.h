/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The records of verifications. Each is kept as text, with the little that the outputs need of it.
 * A result or a measurement holds only for the boards that were in their slots at the time.
 */
#pragma once

#include <json.h>

#include "model/node.h"

#define VERIFICATIONS_KEPT 8

/* In a measurement, the end that is not a GPU */
#define MEASURED_HOST "host"

struct verified_device {
	char id[GL_ID_SIZE];
	char uuid[GL_TEXT_SIZE], serial[GL_TEXT_SIZE];
};

/* The bandwidth that the built-in load measured, one way. */
struct measurement {
	const struct verified_device *from, *to; /* NULL for the host */
	u64 bytes_per_second;
	u64 expected; /* the topology's bound at the time; 0 if it had none */
	u64 usec;
	bool failed;
};

struct verification {
	char *text;  /* the record, as JSON */
	bool loaded; /* from a store */

	const char *result; /* "pass", "fail" or "incomplete" */
	char *why;	    /* empty for a pass */
	char *command;	    /* empty for the built-in load */
	u64 ended_usec;
	bool whole_node;
	struct vec devices;
	struct measurement *measurements;
	unsigned int n_measurements;
};

/* Appends @record to node->verifications, and has it saved soon. The caller keeps its reference. */
void verification_add(struct node *node, json_object *record);
/* Appends a stored record. Returns false, and does nothing, if it is garbled. */
bool verification_load(struct node *node, const char *text);
/* Takes those of a node that ran without the store. */
void verifications_merge(struct node *node, struct node *live);
void verifications_release(struct vec *verifications);

/* These find nothing until the machine is recognised, since the store may be another's. */
const struct verification *verification_last(const struct node *node);
/* The last pass of the whole node that is not outdated, or NULL. */
const struct verification *verification_last_pass(const struct node *node);

/* The id of a device that has come, gone or been replaced since, or NULL if there is none. */
const char *verification_outdated_by(const struct node *node,
				     const struct verification *verification);
/* The record's result, but "outdated" for a pass that is. */
const char *verification_result_now(const struct node *node,
				    const struct verification *verification);

static inline const char *verification_load_name(const struct verification *verification)
{
	return verification->command[0] ? "command" : "built-in";
}

/* The latest of these boards in these slots, or NULL. A device of NULL is the host. */
const struct measurement *measurement_find(const struct node *node, const struct device *from,
					   const struct device *to);
/* The slowest of those between @gpu and another, in either direction, or NULL. */
const struct measurement *measurement_slowest_peer(const struct node *node,
						   const struct device *gpu);

static inline const char *measured_end_id(const struct verified_device *end)
{
	return end ? end->id : MEASURED_HOST;
}
