// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The copies of the built-in load, what the topology promises for each, and their order. */
#include "cost/bandwidth.h"
#include "cost/place.h"
#include "judge/excuse.h"
#include "verify/private.h"

/* Memory and the processor limit a copy to the host too, so only a gross loss is the link's. */
#define LEAST_HOST_PERCENT 40

static const char *runtime_of(const struct device *gpu)
{
	return vendor_reader_traits(gpu->record.vendor)->runtime;
}

static bool can_work(const struct device *gpu)
{
	return device_is_placeable(gpu) && !device_in_mig_mode(gpu) && !device_is_unassigned(gpu);
}

static bool is_divided(const struct device *gpu)
{
	const char *whole = vendor_reader_traits(gpu->record.vendor)->whole_mode;

	return whole && gpu->info.partition_mode[0] && !gl_streq(gpu->info.partition_mode, whole);
}

static void set_bounds(struct copy *copy, const struct figure *figure, u32 least_percent)
{
	u64 signalling = figure->bytes[AT_BASELINE][RATE_SIGNALLING];
	u64 payload = figure->bytes[AT_BASELINE][RATE_PAYLOAD] / 2;

	copy->expected = payload ?: signalling;
	copy->least = lesser_known(payload, signalling) / 100 * least_percent;
}

/* A copy is followed by its reverse. */
static void add_both_ways(struct trial *trial, struct copy copy, const char *from, const char *to)
{
	for (unsigned int way = 0; way < 2; way++) {
		struct copy *added = memcpy(new0(struct copy), &copy, sizeof(copy));

		gl_set_string(added->from, way ? to : from);
		gl_set_string(added->to, way ? from : to);
		vec_append(&trial->copies, added);
		vec_append(&entrant_find(&trial->devices, to)->copies, added);
		if (from[0])
			vec_append(&entrant_find(&trial->devices, from)->copies, added);
	}
}

static void add_host_copies(struct trial *trial, const struct node *node, const struct device *gpu)
{
	struct copy copy = { .route = ROUTE_HOST, .products = { gpu->record.product } };

	copy.divided = is_divided(gpu);
	/* A guest does not see the links above its GPUs, which may be narrower. */
	set_bounds(&copy, &gpu_bandwidth(gpu)->wiring.host.capacity,
		   node->hosting == HOSTING_GUEST ? 0 : LEAST_HOST_PERCENT);
	add_both_ways(trial, copy, "", gpu->record.id);
}

static enum route route_of(const struct path *path)
{
	u32 hops = path_bandwidth(path)->hops[AT_BASELINE];

	if (hops < 2)
		return hops ? ROUTE_DIRECT : ROUTE_OUTSIDE;
	return gpu_bandwidth(path->ends[0])->wiring.switches.links[AT_BASELINE] ? ROUTE_SWITCHED :
										  ROUTE_FORWARDED;
}

static void add_pair_copies(struct trial *trial, const struct path *path)
{
	const struct device *a = path->ends[0], *b = path->ends[1];
	struct copy copy = { .route = route_of(path),
			     .products = { min(a->record.product, b->record.product),
					   max(a->record.product, b->record.product) } };
	bool promised = copy_has_own_links(&copy) && !device_in_bandwidth_mode(a) &&
			!device_in_bandwidth_mode(b);

	copy.divided = is_divided(a) || is_divided(b);
	if (copy.route == ROUTE_OUTSIDE)
		copy.distance = device_pcie_distance(a, b);
	set_bounds(&copy, &path_bandwidth(path)->capacity,
		   promised ? vendor_reader_traits(a->record.vendor)->least_copy_percent : 0);
	add_both_ways(trial, copy, a->record.id, b->record.id);
}

static bool takes_part(const struct trial *trial, const struct device *gpu)
{
	return scope_has_gpu(trial, gpu) && can_work(gpu) && runtime_of(gpu);
}

void plan_copies(struct trial *trial, const struct node *node)
{
	const struct device *gpu;
	const struct path *path;

	vec_for_each(gpu, &node->devices)
		if (takes_part(trial, gpu))
			add_host_copies(trial, node, gpu);
	vec_for_each(path, &node->paths)
		if (takes_part(trial, path->ends[0]) && takes_part(trial, path->ends[1]) &&
		    path->ends[0]->record.vendor == path->ends[1]->record.vendor)
			add_pair_copies(trial, path);
}

static bool interfere(const struct copy *a, const struct copy *b)
{
	return !copy_has_own_links(a) || !copy_has_own_links(b) || copy_involves(a, b->from) ||
	       copy_involves(a, b->to);
}

/* Moves from @waiting to @round the first copy, and those that can run beside it. */
static void fill_round(struct vec *waiting, struct vec *round)
{
	unsigned int left = 0;
	struct copy *copy, *other;

	vec_for_each(copy, waiting) {
		if (!vec_find(other, round, interfere(copy, other)))
			vec_append(round, copy);
		else
			waiting->items[left++] = copy;
	}
	waiting->count = left;
}

static void add_round(json_object *rounds, const struct vec *round, bool reversed)
{
	json_object *copies = json_append(rounds, json_object_new_array());
	const struct copy *copy;

	vec_for_each(copy, round) {
		json_object *object = json_append(copies, json_new());

		json_add_string(object, "from", copy_end_name(reversed ? copy->to : copy->from));
		json_add_string(object, "to", copy_end_name(reversed ? copy->from : copy->to));
	}
}

static void add_rounds(json_object *rounds, const struct trial *trial)
{
	_cleanup_(vec_release) struct vec waiting = {};

	for (unsigned int i = 0; i < trial->copies.count; i += 2)
		vec_append(&waiting, trial->copies.items[i]);
	while (waiting.count) {
		_cleanup_(vec_release) struct vec round = {};

		fill_round(&waiting, &round);
		add_round(rounds, &round, false);
		add_round(rounds, &round, true);
	}
}

static bool is_busy(const struct node *node, const struct device *gpu)
{
	const struct feed *feed = device_vendor_feed(gpu);

	return feed_is_being_read(node, feed) && feed->report.busy_percent != GL_NO_INDEX &&
	       feed->report.busy_percent >= GL_BUSY_PERCENT;
}

json_object *trial_plan(const struct trial *trial, const struct node *node)
{
	json_object *plan = json_new(), *gpus = json_add_array(plan, "gpus");
	const struct device *gpu;

	vec_for_each(gpu, &node->devices) {
		json_object *object;

		if (!scope_has_gpu(trial, gpu) || !can_work(gpu))
			continue;
		object = json_append(gpus, json_new());
		json_add_string(object, "id", gpu->record.id);
		json_add_known_string(object, "runtime", runtime_of(gpu) ?: "");
		json_add_known_string(object, "uuid", gpu->record.uuid);
		json_add_known_string(object, "location", gpu->record.location);
		json_add_index(object, "numa_node", gpu->info.numa_node);
		json_add_bool(object, "busy", is_busy(node, gpu));
	}
	add_rounds(json_add_array(plan, "rounds"), trial);
	return plan;
}
