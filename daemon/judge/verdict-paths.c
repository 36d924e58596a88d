// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Paths are solved on three graphs: of every link that is expected, which gives
 * the baseline; of those that work now, which is shown; and of those that have
 * not failed, which is judged. A link that is still training thus makes a path
 * look longer without raising an event.
 */
#include <gpulink/host.h>
#include <gpulink/names.h>

#include "judge/excuse.h"
#include "judge/judge.h"

enum graph {
	GRAPH_EXPECTED,
	GRAPH_OBSERVED,
	GRAPH_JUDGED
};

/* Of the two ends' routes, the fabric's before PCIe's, then the heavier. */
static const struct gl_route *reported_route(const struct path *path)
{
	const struct gl_route *best = NULL;

	for (unsigned int end = 0; end < 2; end++) {
		for (unsigned int reader = 0; reader <= GL_READER_MAX; reader++) {
			const struct gl_route *route =
				gl_report_find_route(&path->ends[end]->feeds[reader].report,
						     path->ends[!end]->record.id);

			if (route && (!best || route->type > best->type ||
				      (route->type == best->type && route->weight > best->weight)))
				best = route;
		}
	}
	return best;
}

static void remember_route(struct path_record *record, const struct gl_route *route)
{
	record->route_type = route->type;
	record->route_weight = route->weight;
	record->route_hops = route->hops;
	record->route_links = route->links;
	record->route_bandwidth = route->bandwidth;
}

static bool ends_are_settled(const struct node *node, const struct path *path)
{
	return path->ends[0]->judged && !device_in_grace(node, path->ends[0]) &&
	       path->ends[1]->judged && !device_in_grace(node, path->ends[1]);
}

/*
 * A route with a hop count is the driver's last word. One without, or none at
 * all, is also how a hive looks while it forms, so that waits for the grace.
 */
static void follow_route(struct node *node, struct path *path)
{
	const struct gl_route *route = reported_route(path);
	struct path_record *record = &path->record, before = *record;
	bool was_fabric = record->route_type > GPULINK_LINK_TYPE_PCIE;
	bool is_fabric = route && route->type > GPULINK_LINK_TYPE_PCIE;

	path->route_reported = route && route->weight && is_fabric >= was_fabric;
	if (route && (!was_fabric || (is_fabric && route->hops)))
		remember_route(record, route);
	else if (was_fabric && ends_are_settled(node, path) &&
		 (is_fabric || devices_detached(path->ends[0], path->ends[1])))
		remember_route(record, &(struct gl_route){ .type = record->route_type });
	node->save_soon |= memcmp(&before, record, sizeof(before)) != 0;
}

void judge_routes(struct node *node)
{
	struct path *path;

	vec_for_each(path, &node->paths)
		follow_route(node, path);
}

static bool is_usable(const struct link *link, enum graph graph)
{
	/* Its failure has been accepted, though the driver may still count it. */
	if (!link->record.expected)
		return false;
	if (graph == GRAPH_EXPECTED)
		return true;
	if (link->health == LINK_FAILED ||
	    (link->health == LINK_DEGRADED && link_reads_broken(link)))
		return false;
	return graph == GRAPH_JUDGED || !link_reads_broken(link);
}

static void add_gpu(struct gl_fabric *fabric, const struct device *gpu, enum graph graph)
{
	const struct link *link;

	if (graph != GRAPH_EXPECTED && (gpu->isolated || gpu->state == GPULINK_DEVICE_STATE_LOST))
		gl_fabric_cut(fabric, gpu->gpu_index);
	if (graph == GRAPH_OBSERVED && gpu->state == GPULINK_DEVICE_STATE_UNBOUND)
		gl_fabric_cut(fabric, gpu->gpu_index);

	vec_for_each(link, &gpu->links) {
		unsigned int peer = GL_FABRIC_SWITCH;

		if (!link_is_fabric(link) || !(link->record.expected || link->record.accepted) ||
		    link->peer == gpu)
			continue;
		if (link->peer && link->peer->record.kind == GPULINK_KIND_GPU)
			peer = link->peer->gpu_index;
		else if (link->record.peer_kind != GPULINK_KIND_SWITCH)
			continue;
		gl_fabric_add_link(fabric, gpu->gpu_index, peer, link->record.type,
				   is_usable(link, graph), link->seen.bandwidth);
	}
}

static struct gl_fabric *solve(const struct node *node, enum graph graph)
{
	struct gl_fabric *fabric;
	const struct path *path;
	struct device *device;
	unsigned int n_gpus = 0;

	vec_for_each(device, &node->devices)
		if (device->record.kind == GPULINK_KIND_GPU)
			device->gpu_index = n_gpus++;
	fabric = must(gl_fabric_new(n_gpus));

	vec_for_each(device, &node->devices)
		if (device->record.kind == GPULINK_KIND_GPU)
			add_gpu(fabric, device, graph);
	vec_for_each(path, &node->paths) {
		const struct gl_route route = {
			.type = path->record.route_type,
			.weight = path->record.route_weight,
			.hops = path->record.route_hops,
			.links = path->record.route_links,
			.bandwidth = path->record.route_bandwidth,
		};

		gl_fabric_add_route(fabric, path->ends[0]->gpu_index, path->ends[1]->gpu_index,
				    &route);
	}
	gl_fabric_solve(fabric);
	return fabric;
}

static struct gl_path path_in(const struct gl_fabric *fabric, const struct path *path)
{
	return gl_fabric_path(fabric, path->ends[0]->gpu_index, path->ends[1]->gpu_index);
}

/* Firmware's routes are not shortest paths, so its weight and our hops have a baseline each. */
static void learn_baseline(struct node *node, struct path *path, const struct gl_path *expected)
{
	struct path_record *record = &path->record, before = *record;

	if (expected->type < record->type)
		return;
	if (expected->type > record->type)
		record->driver_weight = 0;
	record->type = expected->type;
	record->hops = lesser_known(record->hops, expected->hops);
	record->driver_weight = lesser_known(record->driver_weight, expected->driver_weight);
	record->links = max(record->links, expected->links);
	node->save_soon |= memcmp(&before, record, sizeof(before)) != 0;
}

#define weight_details(old, new) \
	DETAILS(WEIGHT_DETAIL("old_weight", old), WEIGHT_DETAIL("new_weight", new))

static void restore(struct node *node, const struct path *path, enum event_kind fault, u32 weight)
{
	const struct event *problem = problem_find(node, fault, path->id);
	u32 old_weight = event_number(problem, "new_weight");

	if (problem)
		problem_close(node, fault, path->id, weight_details(old_weight, weight),
			      "The path between %s and %s is restored, at weight %u",
			      path->record.device, path->record.peer, weight);
}

/* A path's own cable is its cause. Otherwise it is the last fault of this round, as it stands. */
static u64 find_incident(const struct node *node, const struct path *path)
{
	const struct link *link;

	vec_for_each(link, &path->ends[0]->links) {
		const struct event *down =
			link->peer == path->ends[1] ?
				problem_find(node, FAULT_LINK_DOWN, link->owner->id) :
				NULL;

		if (down)
			return down->incident;
	}
	return node->incident;
}

static bool is_only_by_siblings(const struct path *path)
{
	const struct link *link;
	u32 witnesses = 0;

	vec_for_each(link, &path->ends[0]->links)
		if (link->peer == path->ends[1])
			witnesses |= link->record.witnesses;
	return witnesses == WITNESS_SIBLINGS;
}

static void raise_events(struct node *node, const struct path *path, const struct gl_path *judged)
{
	const struct path_record *record = &path->record;
	bool covered = device_covers_faults(node, path->ends[0]) ||
		       device_covers_faults(node, path->ends[1]);
	u32 baseline = path_baseline_weight(path);
	u64 round_incident;
	bool grown = record->type == GPULINK_LINK_TYPE_XGMI && judged->weight > baseline;

	if (!record->hops || !path->ends[0]->judged || !path->ends[1]->judged)
		return;

	if (path->current.hops) {
		restore(node, path, FAULT_PATH_LOST, path->current.weight);
		if (path->current.weight <= baseline)
			restore(node, path, FAULT_PATH_WEIGHT_INCREASED, path->current.weight);
	}
	/* Siblings alone vouch for a warning at most. */
	if (covered || (judged->hops ? !grown : is_only_by_siblings(path)))
		return;

	round_incident = node->incident;
	node->incident = find_incident(node, path);
	if (!judged->hops)
		problem_open(node, REASON_NO_ROUTE, path->id, weight_details(baseline, 0),
			     "No %s route is left between %s and %s",
			     gl_link_type_name(record->type), record->device, record->peer);
	else
		problem_open(node,
			     judged->driver_weight > baseline ? REASON_DRIVER_WEIGHT :
								REASON_DETOUR,
			     path->id, weight_details(baseline, judged->weight),
			     "The weight between %s and %s has grown from %u to %u", record->device,
			     record->peer, baseline, judged->weight);
	node->incident = round_incident;
}

void judge_paths(struct node *node)
{
	struct gl_fabric *expected = solve(node, GRAPH_EXPECTED);
	struct gl_fabric *observed = solve(node, GRAPH_OBSERVED);
	struct gl_fabric *judged = solve(node, GRAPH_JUDGED);
	struct path *path;

	vec_for_each(path, &node->paths) {
		struct gl_path best = path_in(path->record.accepted ? observed : expected, path);

		learn_baseline(node, path, &best);
		path->current = path_in(observed, path);
		path->judged = path_in(judged, path);
		if (!path->route_reported)
			path->current.driver_weight = 0;
		if (device_is_hidden(path->ends[0]) || device_is_hidden(path->ends[1]))
			path->current.bandwidth = 0;
		raise_events(node, path, &path->judged);
	}

	gl_host_free(expected);
	gl_host_free(observed);
	gl_host_free(judged);
}
