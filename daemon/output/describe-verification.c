// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/verification.h"
#include "output/describe.h"

static void add_measurement(json_object *object, const char *key,
			    const struct measurement *measurement)
{
	json_object *item;

	if (!measurement)
		return;
	item = json_append(json_object_object_get(object, key) ?: json_add_array(object, key),
			   json_new());
	json_add_string(item, "from", measured_end_id(measurement->from));
	json_add_string(item, "to", measured_end_id(measurement->to));
	json_add_number(item, "bytes_per_second", measurement->bytes_per_second);
	json_add_known_number(item, "expected_bytes_per_second", measurement->expected);
	json_add_bool(item, "failed", measurement->failed);
	json_add_number(item, "usec", measurement->usec);
}

void describe_gpu_measurements(json_object *object, const struct node *node,
			       const struct device *gpu)
{
	add_measurement(object, "slowest_measured", measurement_slowest_peer(node, gpu));
	add_measurement(object, "host_measured", measurement_find(node, gpu, NULL));
	add_measurement(object, "host_measured", measurement_find(node, NULL, gpu));
}

void describe_path_measurements(json_object *object, const struct node *node,
				const struct path *path)
{
	add_measurement(object, "measured", measurement_find(node, path->ends[0], path->ends[1]));
	add_measurement(object, "measured", measurement_find(node, path->ends[1], path->ends[0]));
}

void describe_verification(json_object *node_object, const struct node *node)
{
	const struct verification *last = verification_last(node);
	const struct verification *pass = verification_last_pass(node);
	json_object *object;

	if (!last)
		return;
	object = json_add(node_object, "verification", json_new());
	json_add_string(object, "result", verification_result_now(node, last));
	json_add_known_string(object, "why", last->why);
	json_add_known_string(object, "outdated_by", verification_outdated_by(node, last) ?: "");
	json_add_number(object, "ended_usec", last->ended_usec);
	json_add_string(object, "load", verification_load_name(last));
	json_add_known_string(object, "command", last->command);
	json_add_bool(object, "whole_node", last->whole_node);
	json_add_known_number(object, "node_passed_usec", pass ? pass->ended_usec : 0);
}
