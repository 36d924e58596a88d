// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>

#include <gpulink/names.h>

#include "base/json-util.h"
#include "model/identity.h"
#include "model/verification.h"

#define for_each_measurement(measurement, verification)                                      \
	for ((measurement) = (verification)->measurements;                                   \
	     (measurement) != (verification)->measurements + (verification)->n_measurements; \
	     (measurement)++)

static void verification_free(struct verification *verification)
{
	vec_free_items(&verification->devices);
	free(verification->measurements);
	free(verification->command);
	free(verification->why);
	free(verification->text);
	free(verification);
}

void verifications_release(struct vec *verifications)
{
	struct verification *verification;

	vec_for_each(verification, verifications)
		verification_free(verification);
	vec_release(verifications);
}

static const struct verified_device *find_device(const struct verification *verification,
						 const char *id)
{
	const struct verified_device *device;

	return vec_find(device, &verification->devices, gl_streq(device->id, id));
}

static bool find_end(const struct verification *verification, const char *id,
		     const struct verified_device **ret_end)
{
	*ret_end = find_device(verification, id);
	return *ret_end || gl_streq(id, MEASURED_HOST);
}

static void read_devices(struct verification *verification, json_object *devices)
{
	json_object *object;

	json_for_each(object, devices) {
		struct verified_device *device = new0(struct verified_device);

		gl_set_string(device->id, json_get_string(object, "id"));
		gl_make_printable(device->id);
		gl_set_string(device->uuid, json_get_string(object, "uuid"));
		gl_set_string(device->serial, json_get_string(object, "serial"));
		vec_append(&verification->devices, device);
	}
}

static void read_measurements(struct verification *verification, json_object *pairs)
{
	json_object *pair;

	verification->measurements = must(calloc(length_of(pairs) + 1, sizeof(struct measurement)));
	json_for_each(pair, pairs) {
		const char *from = json_get_string(pair, "from"), *to = json_get_string(pair, "to");
		struct measurement measurement = {
			.bytes_per_second = json_get_number(pair, "bytes_per_second"),
			.expected = json_get_number(pair, "expected_bytes_per_second"),
			.usec = verification->ended_usec,
			.failed = gl_streq(json_get_string(pair, "result"), "fail"),
		};

		if (measurement.bytes_per_second &&
		    find_end(verification, from, &measurement.from) &&
		    find_end(verification, to, &measurement.to))
			verification->measurements[verification->n_measurements++] = measurement;
	}
}

static const char *read_result(json_object *record)
{
	static const char *const results[] = { "pass", "fail", "incomplete" };

	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		if (gl_streq(json_get_string(record, "result"), results[i]))
			return results[i];
	return NULL;
}

/* NULL if @record is not one. */
static struct verification *verification_new(json_object *record)
{
	json_object *devices = json_object_object_get(record, "devices");
	json_object *load = json_object_object_get(record, "load");
	const char *text = must((void *)json_text(record));
	struct verification *verification;

	if (!read_result(record) || !json_get_number(record, "ended_usec") ||
	    !json_object_is_type(devices, json_type_array) || !is_bus_text(text))
		return NULL;

	verification = new0(struct verification);
	verification->text = must(strdup(text));
	verification->result = read_result(record);
	verification->why = must(strdup(json_get_string(record, "why")));
	verification->command = must(strdup(json_get_string(load, "command")));
	verification->ended_usec = json_get_number(record, "ended_usec");
	verification->whole_node = gl_streq(json_get_string(record, "whole_node"), "true");
	read_devices(verification, devices);
	read_measurements(verification, json_object_object_get(record, "pairs"));
	return verification;
}

static const struct measurement *find_measurement(const struct verification *verification,
						  const char *from_id, const char *to_id)
{
	const struct verified_device *from, *to;
	const struct measurement *measurement;

	if (!find_end(verification, from_id, &from) || !find_end(verification, to_id, &to))
		return NULL;
	for_each_measurement(measurement, verification)
		if (measurement->from == from && measurement->to == to)
			return measurement;
	return NULL;
}

static bool is_whole_pass(const struct verification *verification)
{
	return verification->whole_node && gl_streq(verification->result, "pass");
}

static bool is_failure(const struct verification *verification)
{
	return gl_streq(verification->result, "fail");
}

static bool is_last(const struct vec *list, unsigned int index,
		    bool (*test)(const struct verification *verification))
{
	for (unsigned int i = index + 1; i < list->count; i++)
		if (test(list->items[i]))
			return false;
	return test(list->items[index]);
}

/* The measurements of a record that no later one has measured again. */
static unsigned int count_latest_measurements(const struct vec *list, unsigned int index)
{
	const struct verification *verification = list->items[index];
	const struct measurement *measurement;
	unsigned int count = 0;

	for_each_measurement(measurement, verification) {
		unsigned int later = index + 1;

		while (later < list->count &&
		       !find_measurement(list->items[later], measured_end_id(measurement->from),
					 measured_end_id(measurement->to)))
			later++;
		count += later == list->count;
	}
	return count;
}

/* The last failure is kept because it goes back to the vendor with the board. */
static void drop_least_needed(struct vec *list)
{
	struct verification *least = list->items[0];
	unsigned int fewest = UINT_MAX;

	for (unsigned int i = 0; i + 1 < list->count; i++) {
		unsigned int measurements = count_latest_measurements(list, i);

		if (is_last(list, i, is_whole_pass) || is_last(list, i, is_failure) ||
		    measurements >= fewest)
			continue;
		least = list->items[i];
		fewest = measurements;
	}
	vec_remove(list, least);
	verification_free(least);
}

static void insert(struct node *node, unsigned int index, struct verification *verification)
{
	vec_insert(&node->verifications, index, verification);
	if (node->verifications.count > VERIFICATIONS_KEPT)
		drop_least_needed(&node->verifications);
}

void verification_add(struct node *node, json_object *record)
{
	struct verification *verification = verification_new(record);

	if (!verification)
		return;
	insert(node, node->verifications.count, verification);
	node->verifications_changed = true;
	node->save_soon = true;
}

bool verification_load(struct node *node, const char *text)
{
	_cleanup_(json_putp) json_object *record = json_tokener_parse(text);
	struct verification *verification = verification_new(record);

	if (!verification)
		return false;
	verification->loaded = true;
	insert(node, node->verifications.count, verification);
	return true;
}

/* One that @live loaded from a copy, and that the store no longer has, is older than the store's.
 */
void verifications_merge(struct node *node, struct node *live)
{
	struct verification *new, *stored;
	unsigned int older = 0;

	vec_for_each(new, &live->verifications) {
		if (vec_find(stored, &node->verifications, gl_streq(stored->text, new->text)))
			verification_free(new);
		else
			vec_insert(&node->verifications,
				   new->loaded ? older++ : node->verifications.count, new);
	}
	vec_release(&live->verifications);
	while (node->verifications.count > VERIFICATIONS_KEPT)
		drop_least_needed(&node->verifications);
	node->verifications_changed = true;
}

static bool is_same_board(const struct node *node, const struct verified_device *then,
			  const struct device *device)
{
	const struct device_record *now = &device->record;

	if (identity_may_be_assigned(node, device))
		return true;
	if (then->uuid[0] && now->uuid[0])
		return gl_streq(then->uuid, now->uuid);
	if (then->serial[0])
		return gl_streq(then->serial, now->serial);
	return !then->uuid[0] && !device_board(device)[0];
}

static bool is_same_end(const struct node *node, const struct verified_device *then,
			const struct device *device)
{
	return then && device ? is_same_board(node, then, device) : !then && !device;
}

const char *verification_outdated_by(const struct node *node,
				     const struct verification *verification)
{
	const struct verified_device *then;
	const struct device *device;

	vec_for_each(then, &verification->devices) {
		device = node_find_device(node, then->id);
		if (!device || !is_same_board(node, then, device))
			return then->id;
	}
	if (!verification->whole_node)
		return NULL;
	/* A run of the whole node leaves out a card that is not expected to have a driver. */
	node_for_each_kind(device, node, GPULINK_KIND_GPU)
		if (!device->excluded && device->state != GPULINK_DEVICE_STATE_UNBOUND &&
		    !find_device(verification, device->record.id))
			return device->record.id;
	return NULL;
}

/* The newest first, and then NULL. */
static const struct verification *nth_last(const struct node *node, unsigned int n)
{
	const struct vec *list = &node->verifications;

	return node->recognised && n < list->count ? list->items[list->count - 1 - n] : NULL;
}

const struct verification *verification_last(const struct node *node)
{
	return nth_last(node, 0);
}

const struct verification *verification_last_pass(const struct node *node)
{
	const struct verification *verification;

	for (unsigned int n = 0; (verification = nth_last(node, n)); n++)
		if (is_whole_pass(verification) && !verification_outdated_by(node, verification))
			break;
	return verification;
}

const char *verification_result_now(const struct node *node,
				    const struct verification *verification)
{
	if (gl_streq(verification->result, "pass") && verification_outdated_by(node, verification))
		return "outdated";
	return verification->result;
}

const struct measurement *measurement_find(const struct node *node, const struct device *from,
					   const struct device *to)
{
	const char *from_id = from ? from->record.id : MEASURED_HOST;
	const char *to_id = to ? to->record.id : MEASURED_HOST;
	const struct verification *verification;

	for (unsigned int n = 0; (verification = nth_last(node, n)); n++) {
		const struct measurement *found = find_measurement(verification, from_id, to_id);

		if (found && is_same_end(node, found->from, from) &&
		    is_same_end(node, found->to, to))
			return found;
	}
	return NULL;
}

static const struct measurement *slower(const struct measurement *a, const struct measurement *b)
{
	return !a || (b && b->bytes_per_second < a->bytes_per_second) ? b : a;
}

const struct measurement *measurement_slowest_peer(const struct node *node,
						   const struct device *gpu)
{
	const struct measurement *slowest = NULL;
	const struct device *peer;

	node_for_each_kind(peer, node, GPULINK_KIND_GPU) {
		slowest = slower(slowest, measurement_find(node, gpu, peer));
		slowest = slower(slowest, measurement_find(node, peer, gpu));
	}
	return slowest;
}
