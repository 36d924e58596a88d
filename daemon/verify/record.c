// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The record of a trial that has ended, as docs/verify.md describes it. */
#include <gpulink/names.h>

#include "config/sysroot.h"
#include "model/label.h"
#include "verify/private.h"

#define MAX_RUNTIMES 8

static void add_outcome(json_object *object, const struct outcome *outcome)
{
	static const char *const names[] = { "pass", "skipped", "incomplete", "fail" };

	json_add_string(object, "result", names[outcome->result]);
	json_add_known_string(object, "why", outcome->why ?: "");
}

static void add_load_text(json_object *object, json_object *from, const char *key)
{
	char text[MESSAGE_SIZE];

	json_add_known_string(object, key, load_text(from, key, text));
}

static void add_load(json_object *record, json_object *load)
{
	json_object *object = json_add(record, "load", json_new()), *runtimes;

	add_load_text(object, load, "command");
	add_load_text(object, load, "outcome");
	add_load_text(object, load, "message");
	runtimes = json_add_array(object, "runtimes");
	for (size_t i = 0; i < MAX_RUNTIMES && load_item(load, "runtimes", i); i++) {
		json_object *runtime = json_append(runtimes, json_new());

		add_load_text(runtime, load_item(load, "runtimes", i), "runtime");
		add_load_text(runtime, load_item(load, "runtimes", i), "version");
	}
}

static void add_blame(json_object *object, const struct node *node, const struct blame *blame)
{
	json_add_string(object, "subject", blame->subject);
	json_add_known_string(object, "location", subject_location(node, blame->subject));
	json_add_string(object, "reason", blame->reason);
	json_add_string(object, "why", blame->why);
}

static void add_errors(json_object *object, const struct entrant *entrant,
		       const struct counters *counters)
{
	json_object *errors = NULL;

	for_each_counter(counter, counters) {
		u64 growth = entrant_growth(entrant, counters, counter);

		if (!growth || growth == GL_ABSENT || !counter_is_fault(counter))
			continue;
		errors = errors ?: json_add(object, "errors", json_new());
		json_add_number(errors, gl_counter_name(counter), growth);
	}
}

static void add_multicast(json_object *object, json_object *load, const char *id)
{
	for (size_t i = 0; i < GL_MAX_DEVICES && load_item(load, "gpus", i); i++) {
		json_object *gpu = load_item(load, "gpus", i), *multicast;

		if (gl_streq(json_get_string(gpu, "gpu"), id) &&
		    json_object_object_get_ex(gpu, "multicast", &multicast))
			json_add_bool(object, "multicast", json_object_get_boolean(multicast));
	}
}

static void add_device(json_object *object, const struct node *node, const struct entrant *entrant,
		       json_object *load)
{
	const struct device *device = node_find_device(node, entrant->id);
	char text[GL_TEXT_SIZE];

	json_add_string(object, "id", entrant->id);
	if (device) {
		json_add_string(object, "kind", gl_kind_name(device->record.kind));
		json_add_string(object, "model", device_model(device, text));
		json_add_known_string(object, "location", device->record.location);
		json_add_known_string(object, "serial", device->record.serial);
		json_add_known_string(object, "uuid", device->record.uuid);
		json_add_known_string(object, "part_number", device->record.part_number);
		json_add_known_string(object, "firmware", device->record.firmware);
		json_add_known_string(object, "driver", device->info.driver);
		if (machine_read_module(node->config->sysroot, device->info.driver, "version",
					text))
			json_add_string(object, "driver_version", text);
		add_errors(object, entrant, &device->counters);
	}
	add_multicast(object, load, entrant->id);
	add_outcome(object, &entrant->outcome);
}

static void add_link(json_object *object, const struct node *node, const struct entrant *entrant)
{
	static const unsigned int traffic[] = { GL_COUNTER(TRANSMIT_BYTES),
						GL_COUNTER(RECEIVE_BYTES) };
	const struct link *link = node_find_link(node, entrant->id);

	json_add_string(object, "id", entrant->id);
	add_outcome(object, &entrant->outcome);
	if (!link)
		return;
	json_add_string(object, "type", gl_link_type_name(link->record.type));
	json_add_string(object, "peer", link->peer_id);
	for (size_t i = 0; i < ARRAY_SIZE(traffic); i++) {
		u64 growth = entrant_growth(entrant, &link->counters, traffic[i]);

		if (growth != GL_ABSENT)
			json_add_number(object, gl_counter_name(traffic[i]), growth);
	}
	add_errors(object, entrant, &link->counters);
}

static void add_pair(json_object *object, const struct copy *copy)
{
	json_add_string(object, "from", copy_end_name(copy->from));
	json_add_string(object, "to", copy_end_name(copy->to));
	json_add_known_number(object, "bytes_per_second", copy->measured);
	json_add_known_number(object, "expected_bytes_per_second", copy->expected);
	add_outcome(object, &copy->outcome);
}

/* A pass says less of ports that carried nothing. */
static void add_network(json_object *record, const struct trial *trial, const struct node *node)
{
	const struct entrant *entrant;
	bool any = false, loaded = false;

	vec_for_each(entrant, &trial->links) {
		const struct link *link = node_find_link(node, entrant->id);

		if (link && link_traits(link)->leaves_node) {
			any = true;
			loaded |= entrant->loaded;
		}
	}
	if (any)
		json_add_bool(record, "network_loaded", loaded);
}

static void add_parts(json_object *record, const struct trial *trial, const struct node *node,
		      json_object *load)
{
	const struct entrant *entrant;
	const struct event *problem;
	const struct blame *blame;
	const struct copy *copy;
	json_object *array;

	array = json_add_array(record, "failed");
	vec_for_each(blame, &trial->blames)
		if (blame->named)
			add_blame(json_append(array, json_new()), node, blame);
	array = json_add_array(record, "devices");
	vec_for_each(entrant, &trial->devices)
		add_device(json_append(array, json_new()), node, entrant, load);
	array = json_add_array(record, "links");
	vec_for_each(entrant, &trial->links)
		add_link(json_append(array, json_new()), node, entrant);
	array = json_add_array(record, "pairs");
	vec_for_each(copy, &trial->copies)
		if (trial->built_in)
			add_pair(json_append(array, json_new()), copy);

	array = json_add_array(record, "open_problems");
	vec_for_each(problem, &node->problems) {
		json_object *object = json_append(array, json_new());

		json_add_number(object, "id", problem->sequence);
		json_add_string(object, "kind", event_kind_name(problem));
		json_add_string(object, "subject", problem->subject);
	}
}

json_object *trial_record(const struct trial *trial, const struct node *node, json_object *load,
			  bool recorded)
{
	json_object *record = json_new();
	char kernel[GL_TEXT_SIZE];

	add_outcome(record, &trial->node);
	json_add_hostname(record);
	json_add_string(record, "version", VERSION);
	if (machine_read_line(node->config->sysroot, machine_files[MACHINE_KERNEL], kernel))
		json_add_string(record, "kernel", kernel);
	json_add_number(record, "begun_usec", node_wall_usec(node, trial->begun_ns));
	json_add_number(record, "ended_usec", node->time.wall_usec);
	json_add_bool(record, "whole_node", trial->whole_node);
	json_add_bool(record, "recorded", recorded);
	add_load(record, load);
	add_network(record, trial, node);
	add_parts(record, trial, node, load);
	return record;
}
