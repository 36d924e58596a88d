// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/clock.h"
#include "load/lines.h"
#include "load/plan.h"

#define BAD_PLAN "The plan is not valid: "

static json_object *member(json_object *object, const char *key, json_type type, bool required)
{
	json_object *value = json_object_object_get(object, key);

	if ((value || required) && !json_object_is_type(value, type))
		give_up(BAD_PLAN "\"%s\" must be a JSON %s.", key, json_type_to_name(type));
	return value;
}

static const char *string_member(json_object *object, const char *key, bool required)
{
	return json_object_get_string(member(object, key, json_type_string, required));
}

static bool flag_member(json_object *object, const char *key)
{
	return json_object_get_boolean(member(object, key, json_type_boolean, false));
}

static struct gpu *find_gpu(const struct plan *plan, const char *id)
{
	struct gpu *gpu;

	return vec_find(gpu, &plan->gpus, gl_streq(gpu->id, id));
}

static void read_gpu(struct plan *plan, json_object *object)
{
	json_object *numa_node = member(object, "numa_node", json_type_int, false);
	const char *runtime = string_member(object, "runtime", false);
	const char *id = string_member(object, "id", true);
	struct gpu *gpu;

	if (!runtime)
		return;
	if (find_gpu(plan, id))
		give_up(BAD_PLAN "it lists %s twice.", id);
	gpu = new0(struct gpu);
	gpu->id = id;
	gpu->uuid = string_member(object, "uuid", false);
	gpu->numa_node = numa_node ? json_object_get_int(numa_node) : -1;
	gpu->busy = flag_member(object, "busy");
	gpu->runtime = runtime_find(runtime);
	if (!gpu->runtime)
		give_up(BAD_PLAN "there is no runtime \"%s\".", runtime);
	vec_append(&plan->gpus, gpu);
}

static struct gpu *read_end(const struct plan *plan, const struct vec *round, json_object *object,
			    const char *key)
{
	const char *id = string_member(object, key, true);
	struct gpu *gpu = find_gpu(plan, id);
	const struct route *other;

	if (gl_streq(id, HOST))
		return NULL;
	if (!gpu)
		give_up(BAD_PLAN "%s is not one of its GPUs with a runtime.", id);
	if (vec_find(other, round, other->from == gpu || other->to == gpu))
		give_up(BAD_PLAN "%s has two copies in one round.", id);
	return gpu;
}

static void read_round(struct plan *plan, json_object *array)
{
	struct vec *round = new0(struct vec);

	if (!json_object_is_type(array, json_type_array))
		give_up(BAD_PLAN "a round must be a JSON array.");
	for (size_t i = 0; i < json_object_array_length(array); i++) {
		json_object *object = json_object_array_get_idx(array, i);
		struct route *route = new0(struct route);

		route->from = read_end(plan, round, object, "from");
		route->to = read_end(plan, round, object, "to");
		if (route->from == route->to)
			give_up(BAD_PLAN "it copies from %s to itself.", end_name(route->from));
		vec_append(round, route);
	}
	vec_append(&plan->rounds, round);
}

void plan_read(struct plan *plan, int fd)
{
	/* Never freed: the plan points into it. */
	json_object *document = json_object_from_fd(fd), *gpus, *rounds;
	s64 round_usec;

	if (!json_object_is_type(document, json_type_object))
		give_up(BAD_PLAN "standard input must hold a JSON object.");
	gpus = member(document, "gpus", json_type_array, true);
	rounds = member(document, "rounds", json_type_array, true);
	round_usec = json_object_get_int64(member(document, "round_usec", json_type_int, true));
	if (round_usec < 0)
		give_up(BAD_PLAN "\"round_usec\" is negative.");
	plan->round_usec = round_usec;
	plan->force = flag_member(document, "force");

	for (size_t i = 0; i < json_object_array_length(gpus); i++)
		read_gpu(plan, json_object_array_get_idx(gpus, i));
	for (size_t i = 0; i < json_object_array_length(rounds); i++)
		read_round(plan, json_object_array_get_idx(rounds, i));
}
