// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Computes each pair's capacity, the domains and their bandwidth bounds from the wiring. */
#include "cost/bandwidth.h"

/* 16 GPUs have 6435 bisections. No known hardware cables more GPUs directly to each other. */
#define MAX_EXHAUSTIVE_GPUS 16

struct graph {
	unsigned int count;
	struct device **gpus;
	struct path **paths; /* a count by count matrix */
};

/* A subset of the graph's GPUs, by index. */
struct group {
	unsigned int count;
	u8 members[GL_MAX_DEVICES];
};

DEFINE_STATE(gpu_bandwidth, device)
DEFINE_STATE(path_bandwidth, path)

static const struct gpu_wiring *wiring_of(const struct graph *graph, unsigned int gpu)
{
	return &gpu_bandwidth(graph->gpus[gpu])->wiring;
}

static struct path *path_of(const struct graph *graph, unsigned int a, unsigned int b)
{
	return graph->paths[a * graph->count + b];
}

static const struct trunk *direct(const struct graph *graph, unsigned int a, unsigned int b)
{
	static const struct trunk none;
	const struct path *path = path_of(graph, a, b);

	return path ? &path_bandwidth(path)->wiring.direct : &none;
}

static bool switched(const struct graph *graph, unsigned int a, unsigned int b, enum when when)
{
	const struct gpu_wiring *up = wiring_of(graph, a), *down = wiring_of(graph, b);

	return up->switches.links[when] && down->switches.links[when] && up->type == down->type &&
	       up->clique[when] == down->clique[when];
}

/* Sums the links to each peer and to the switches, unless the GPU lists more ports than that. */
static struct trunk fabric_trunk(const struct graph *graph, unsigned int gpu)
{
	const struct gpu_wiring *wiring = wiring_of(graph, gpu);
	struct trunk sum = wiring->switches;

	for (unsigned int peer = 0; peer < graph->count; peer++) {
		const struct trunk *trunk = direct(graph, gpu, peer);

		for_each_when(when) {
			sum.links[when] += trunk->links[when];
			for_each_rate(rate)
				sum.capacity.bytes[when][rate] += trunk->capacity.bytes[when][rate];
		}
	}
	return wiring->ports.links[AT_BASELINE] > sum.links[AT_BASELINE] ? wiring->ports : sum;
}

static void join_pair(const struct graph *graph, unsigned int a, unsigned int b, enum when when)
{
	struct path_bandwidth *pair = path_bandwidth(path_of(graph, a, b));
	const struct figure *up = &wiring_of(graph, a)->switches.capacity;
	const struct figure *down = &wiring_of(graph, b)->switches.capacity;
	bool through_switches = switched(graph, a, b, when);

	if (when == NOW && path_of(graph, a, b)->refused) {
		pair->hops[when] = 0;
		memset(pair->capacity.bytes[when], 0, sizeof(pair->capacity.bytes[when]));
		return;
	}
	pair->hops[when] = pair->wiring.direct.links[when] ? 1 : 2 * through_switches;
	for_each_rate(rate)
		pair->capacity.bytes[when][rate] =
			pair->wiring.direct.capacity.bytes[when][rate] +
			through_switches * min(up->bytes[when][rate], down->bytes[when][rate]);
}

static bool forwards(const struct graph *graph, unsigned int a, unsigned int b, enum when when)
{
	return direct(graph, a, b)->links[when] &&
	       gl_link_traits(path_of(graph, a, b)->record.type)->forwards;
}

/* Breadth first, for the widest of the shortest routes. */
static void route_from(const struct graph *graph, unsigned int origin, enum when when)
{
	u64 widest[GL_MAX_DEVICES][RATE_KINDS] = {};
	struct group queue = { 1, { origin } };
	u8 hops[GL_MAX_DEVICES] = {};

	memset(widest[origin], 0xff, sizeof(widest[origin]));
	for (unsigned int head = 0; head < queue.count; head++) {
		unsigned int at = queue.members[head];

		for (unsigned int next = 0; next < graph->count; next++) {
			const u64 *step = direct(graph, at, next)->capacity.bytes[when];

			if (next == origin || !forwards(graph, at, next, when) ||
			    (hops[next] && hops[next] <= hops[at]))
				continue;
			if (!hops[next])
				queue.members[queue.count++] = next;
			hops[next] = hops[at] + 1;
			for_each_rate(rate)
				widest[next][rate] =
					max(widest[next][rate], min(widest[at][rate], step[rate]));
		}
	}

	for (unsigned int peer = origin + 1; peer < graph->count; peer++) {
		struct path *path = path_of(graph, origin, peer);

		if (path && hops[peer] && !path_bandwidth(path)->hops[when]) {
			path_bandwidth(path)->hops[when] = hops[peer];
			memcpy(path_bandwidth(path)->capacity.bytes[when], widest[peer],
			       sizeof(widest[peer]));
		}
	}
}

static void solve_pairs(const struct graph *graph, const struct vec *paths)
{
	struct path *path;

	for_each_when(when) {
		vec_for_each(path, paths)
			join_pair(graph, gpu_bandwidth(path->ends[0])->wiring.number,
				  gpu_bandwidth(path->ends[1])->wiring.number, when);
		for (unsigned int origin = 0; origin < graph->count; origin++)
			route_from(graph, origin, when);
	}
	vec_for_each(path, paths)
		if (!path_bandwidth(path)->hops[AT_BASELINE])
			path_bandwidth(path)->capacity = path_bandwidth(path)->wiring.outside;
}

/* Removes from @pool its first GPU and all GPUs connected to it, and returns them. */
static struct group take_joined(const struct graph *graph, struct group *pool, enum when when)
{
	struct group joined = { 1, { pool->members[0] } };

	memmove(pool->members, pool->members + 1, --pool->count);
	for (unsigned int head = 0; head < joined.count; head++) {
		unsigned int at = joined.members[head], left = 0;

		for (unsigned int i = 0; i < pool->count; i++) {
			unsigned int next = pool->members[i];

			if (direct(graph, at, next)->links[when] || switched(graph, at, next, when))
				joined.members[joined.count++] = next;
			else
				pool->members[left++] = next;
		}
		pool->count = left;
	}
	return joined;
}

static struct group largest_part(const struct graph *graph, struct group pool)
{
	struct group largest = {};

	while (pool.count) {
		struct group part = take_joined(graph, &pool, NOW);

		if (part.count > largest.count && !wiring_of(graph, part.members[0])->lost)
			largest = part;
	}
	return largest;
}

/* The bandwidth between the first half of @group and the rest. */
static u64 cut_in_order(const struct graph *graph, const struct group *group, enum when when,
			enum rate rate)
{
	unsigned int half = group->count / 2;
	u64 cables = 0, uplinks[2] = {};

	for (unsigned int i = 0; i < group->count; i++) {
		unsigned int gpu = group->members[i];

		uplinks[i < half] += wiring_of(graph, gpu)->switches.capacity.bytes[when][rate];
		for (unsigned int j = half; i < half && j < group->count; j++)
			cables += direct(graph, gpu, group->members[j])->capacity.bytes[when][rate];
	}
	return cables + min(uplinks[0], uplinks[1]);
}

static u64 fabric_bytes(const struct graph *graph, unsigned int gpu, enum when when, enum rate rate)
{
	return gpu_bandwidth(graph->gpus[gpu])->fabric.capacity.bytes[when][rate];
}

/* Cuts off the weakest half: the narrowest cut behind switches, an upper bound otherwise. */
static u64 cut_off_weakest(const struct graph *graph, struct group group, enum when when,
			   enum rate rate)
{
	for (unsigned int i = 0; i < group.count / 2; i++)
		for (unsigned int j = i + 1; j < group.count; j++)
			if (fabric_bytes(graph, group.members[j], when, rate) <
			    fabric_bytes(graph, group.members[i], when, rate))
				swap(group.members[i], group.members[j]);
	return cut_in_order(graph, &group, when, rate);
}

static bool has_cables(const struct graph *graph, const struct group *group, enum when when)
{
	for (unsigned int i = 0; i < group->count; i++)
		if (gpu_bandwidth(graph->gpus[group->members[i]])->fabric.links[when] >
		    wiring_of(graph, group->members[i])->switches.links[when])
			return true;
	return false;
}

static u64 bisection(const struct graph *graph, const struct group *group, enum when when,
		     enum rate rate)
{
	u64 narrowest = cut_off_weakest(graph, *group, when, rate);

	if (group->count > MAX_EXHAUSTIVE_GPUS || !has_cables(graph, group, when))
		return narrowest;
	for (unsigned int half = 0; half < 1U << group->count; half++) {
		struct group order = { .count = group->count };
		unsigned int front = 0, back = group->count;

		if ((unsigned int)__builtin_popcount(half) != group->count / 2)
			continue;
		for (unsigned int i = 0; i < group->count; i++)
			order.members[half >> i & 1 ? front++ : --back] = group->members[i];
		narrowest = min(narrowest, cut_in_order(graph, &order, when, rate));
	}
	return narrowest;
}

static u64 weakest_gpu(const struct graph *graph, const struct group *group, enum when when,
		       enum rate rate)
{
	u64 weakest = U64_MAX;

	for (unsigned int i = 0; i < group->count; i++)
		weakest = min(weakest, fabric_bytes(graph, group->members[i], when, rate));
	return weakest;
}

/*
 * Bus bandwidth is what each GPU sends, 2(n-1)/n of the buffer, over the time taken. That cannot
 * exceed the weakest GPU's links; and the whole buffer must cross the bisection each way.
 */
static u64 allreduce_bound(const struct graph *graph, const struct group *group,
			   const struct domain *domain, enum when when)
{
	enum rate rate =
		figure_has(&domain->bisection, RATE_PAYLOAD) ? RATE_PAYLOAD : RATE_SIGNALLING;
	u64 across = domain->bisection.bytes[when][rate];

	if (group->count < 2)
		return 0;
	return min(weakest_gpu(graph, group, when, rate), 2 * (across - across / group->count)) /
	       (rate == RATE_PAYLOAD ? 2 : 1);
}

static void solve_domain(const struct graph *graph, const struct group *all)
{
	const struct group groups[WHENS] = {
		[NOW] = largest_part(graph, *all), [AT_BASELINE] = *all
	};
	const struct path *first = path_of(graph, all->members[0], all->members[1]);
	struct domain domain = { .type = first->record.type };

	for_each_when(when) {
		domain.gpus[when] = groups[when].count;
		for_each_rate(rate)
			if (weakest_gpu(graph, all, AT_BASELINE, rate))
				domain.bisection.bytes[when][rate] =
					bisection(graph, &groups[when], when, rate);
	}
	for_each_when(when)
		domain.allreduce[when] = allreduce_bound(graph, &groups[when], &domain, when);

	for (unsigned int i = 0; i < all->count; i++) {
		struct gpu_bandwidth *member = gpu_bandwidth(graph->gpus[all->members[i]]);

		gl_set_string(member->domain_id, graph->gpus[all->members[0]]->record.id);
		member->domain = domain;
		member->in_largest_part =
			memchr(groups[NOW].members, all->members[i], groups[NOW].count);
	}
}

static void solve(const struct node *node, const struct vec *gpus)
{
	_cleanup_(freep) struct path **paths =
		must(calloc((size_t)gpus->count * gpus->count, sizeof(struct path *)));
	const struct graph graph = { gpus->count, (struct device **)gpus->items, paths };
	struct group pool = {};
	struct path *path;

	vec_for_each(path, &node->paths) {
		unsigned int a = gpu_bandwidth(path->ends[0])->wiring.number;
		unsigned int b = gpu_bandwidth(path->ends[1])->wiring.number;

		paths[a * graph.count + b] = paths[b * graph.count + a] = path;
	}
	for (unsigned int i = 0; i < graph.count; i++) {
		*gpu_bandwidth(graph.gpus[i]) = (struct gpu_bandwidth){
			.wiring = *wiring_of(&graph, i),
			.fabric = fabric_trunk(&graph, i),
		};
		pool.members[pool.count++] = i;
	}
	solve_pairs(&graph, &node->paths);

	while (pool.count) {
		struct group all = take_joined(&graph, &pool, AT_BASELINE);

		if (all.count > 1)
			solve_domain(&graph, &all);
	}
}

bool bandwidth_update(struct node *node)
{
	_cleanup_(vec_release) struct vec gpus = {};
	struct device *device;

	node_for_each_kind(device, node, GPULINK_KIND_GPU)
		vec_append(&gpus, device);
	if (!gpus.count || !wiring_update(node, &gpus))
		return false;
	solve(node, &gpus);
	return true;
}

const char *figure_key(enum when when, enum rate rate)
{
	static const char *const keys[WHENS][RATE_KINDS] = {
		[NOW] = { "signalling_one_way", "payload_both_ways" },
		[AT_BASELINE] = { "baseline_signalling_one_way", "baseline_payload_both_ways" },
	};

	return keys[when][rate];
}

const char *rate_name(enum rate rate)
{
	return figure_key(NOW, rate);
}

bool device_heads_domain(const struct device *device)
{
	return gl_streq(gpu_bandwidth(device)->domain_id, device->record.id);
}

bool device_in_domain(const struct device *device, const struct device *head, enum when when)
{
	return gl_streq(gpu_bandwidth(device)->domain_id, head->record.id) &&
	       (when == AT_BASELINE || gpu_bandwidth(device)->in_largest_part);
}

const struct device *domain_cluster_member(const struct node *node, const struct device *head)
{
	const struct device *device;

	return vec_find(device, &node->devices,
			device_in_domain(device, head, NOW) && device->info.fabric.cluster_uuid[0]);
}
