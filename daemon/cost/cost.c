// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cost/bandwidth.h"
#include "cost/cost.h"
#include "judge/judge.h"

#define NOTHING_KNOWN "No bandwidth is known to be lost"

static __printf(2, 3) void append(struct cost *cost, const char *format, ...)
{
	size_t len = strlen(cost->summary);
	va_list args;

	va_start(args, format);
	vsnprintf(cost->summary + len, sizeof(cost->summary) - len, format, args);
	va_end(args);
}

static double gigabytes(u64 bytes)
{
	return (double)bytes / 1e9;
}

static bool has_fallen(const struct figure *figure)
{
	return figure->bytes[NOW][RATE_SIGNALLING] < figure->bytes[AT_BASELINE][RATE_SIGNALLING];
}

static bool has_lost(const struct trunk *trunk)
{
	return trunk->links[NOW] < trunk->links[AT_BASELINE] || has_fallen(&trunk->capacity);
}

static void append_figure(struct cost *cost)
{
	append(cost, "%.4g of %.4g GB/s each way",
	       gigabytes(cost->capacity->bytes[NOW][RATE_SIGNALLING]),
	       gigabytes(cost->capacity->bytes[AT_BASELINE][RATE_SIGNALLING]));
}

static void append_domain(struct cost *cost, const struct device *gpu)
{
	const struct domain *domain = &gpu_bandwidth(gpu)->domain;

	if (!gpu_bandwidth(gpu)->domain_id[0])
		return;
	cost->member = gpu;
	if (domain->gpus[NOW] < domain->gpus[AT_BASELINE])
		append(cost, "; the domain keeps %u of %u GPUs", domain->gpus[NOW],
		       domain->gpus[AT_BASELINE]);
	if (domain->gpus[NOW] > 1 && domain->allreduce[NOW] < domain->allreduce[AT_BASELINE])
		append(cost, "; all-reduce at most %.4g GB/s, down from %.4g",
		       gigabytes(domain->allreduce[NOW]),
		       gigabytes(domain->allreduce[AT_BASELINE]));
}

/* @links names the far side in the summary: "fabric" or "host". */
static void append_trunk(struct cost *cost, const struct device *gpu, const struct trunk *trunk,
			 const char *links)
{
	cost->of = gpu->record.id;
	cost->capacity = &trunk->capacity;
	if (!has_lost(trunk)) {
		append(cost, NOTHING_KNOWN);
	} else if (has_fallen(&trunk->capacity)) {
		append(cost, "%s keeps ", gpu->record.id);
		append_figure(cost);
		append(cost, " to the %s", links);
	} else {
		append(cost, "%s keeps %u of %u links to the %s", gpu->record.id, trunk->links[NOW],
		       trunk->links[AT_BASELINE], links);
	}
}

static void cost_of_fabric(struct cost *cost, const struct device *gpu)
{
	append_trunk(cost, gpu, &gpu_bandwidth(gpu)->fabric, "fabric");
	if (has_lost(&gpu_bandwidth(gpu)->fabric) || !gpu_bandwidth(gpu)->in_largest_part)
		append_domain(cost, gpu);
}

static void cost_of_gpu(struct cost *cost, const struct device *gpu)
{
	const struct gpu_bandwidth *figures = gpu_bandwidth(gpu);

	if (!has_lost(&figures->fabric) && has_lost(&figures->wiring.host)) {
		append_trunk(cost, gpu, &figures->wiring.host, "host");
	} else if (!has_lost(&figures->fabric) && figures->domain_id[0] &&
		   !figures->in_largest_part) {
		append(cost, "%s cannot reach its siblings", gpu->record.id);
		append_domain(cost, gpu);
	} else {
		cost_of_fabric(cost, gpu);
	}
}

static void cost_of_path(struct cost *cost, const struct path *path)
{
	const u32 *hops = path_bandwidth(path)->hops;

	cost->of = path->id;
	cost->capacity = &path_bandwidth(path)->capacity;
	if (hops[AT_BASELINE] && !hops[NOW]) {
		append(cost, "The pair has nothing left of the fabric");
	} else if (hops[NOW] > hops[AT_BASELINE]) {
		append(cost, "The pair needs %u hops instead of %u, over links that others use",
		       hops[NOW], hops[AT_BASELINE]);
	} else if (has_fallen(cost->capacity)) {
		append(cost, "The pair keeps ");
		append_figure(cost);
	} else {
		append(cost, "The pair's route is worse by an amount that is not known");
	}
	append_domain(cost, path->ends[0]);
}

/* A switch has no figures of its own, so use the attached GPU with the fewest links left. */
static const struct device *worst_gpu_at(const struct node *node, const struct device *other)
{
	const struct device *worst = NULL;
	const struct link *link;

	node_for_each_link(link, node) {
		const struct device *gpu = link->device;

		if (link->peer == other && gpu->record.kind == GPULINK_KIND_GPU &&
		    (!worst || gpu_bandwidth(gpu)->fabric.links[NOW] <
				       gpu_bandwidth(worst)->fabric.links[NOW]))
			worst = gpu;
	}
	return worst;
}

/* For links that are in no GPU's figures, such as those of a NIC or a CXL device. */
static void cost_of_other_link(struct cost *cost, const struct link *link)
{
	bool is_down = link->health == LINK_FAILED ||
		       (link->health == LINK_DEGRADED && link_reads_broken(link));
	u64 best = link->baseline.bandwidth;

	if (is_down && best)
		append(cost, "The link's %.4g GB/s each way are lost", gigabytes(best));
	else if (is_down)
		append(cost, "The link carries nothing");
	else if (link->below_baseline_since_ns && link->seen.bandwidth < best)
		append(cost, "The link keeps %.4g of %.4g GB/s each way",
		       gigabytes(link->seen.bandwidth), gigabytes(best));
	else
		append(cost, NOTHING_KNOWN);
}

static void cost_of_other_device(struct cost *cost, const struct device *device)
{
	const struct link *link;
	u64 lost = 0;

	vec_for_each(link, &device->links)
		if (link_traits(link)->leaves_node && link->health == LINK_FAILED)
			lost += link->baseline.bandwidth;
	if (lost)
		append(cost, "The node has %.4g GB/s less each way to the network",
		       gigabytes(lost));
	else
		append(cost, NOTHING_KNOWN);
}

static void cost_of_link(struct cost *cost, const struct link *link)
{
	const struct device *gpu = link->device;

	if (gpu->record.kind != GPULINK_KIND_GPU || link_traits(link)->leaves_node)
		cost_of_other_link(cost, link);
	else if (link_is_fabric(link))
		cost_of_fabric(cost, gpu);
	else
		append_trunk(cost, gpu, &gpu_bandwidth(gpu)->wiring.host, "host");
}

static void cost_of_device(struct cost *cost, const struct node *node, const struct device *device)
{
	const struct device *gpu =
		device->record.kind == GPULINK_KIND_GPU ? device : worst_gpu_at(node, device);

	if (gpu)
		cost_of_gpu(cost, gpu);
	else
		cost_of_other_device(cost, device);
}

/* The problem is about a part that is expected but has never been seen, so it has no rate. */
static bool is_never_seen(const struct device *device, const struct event *problem)
{
	if (problem->kind == FAULT_LINK_DEGRADED)
		return !device || device->expected.links_short;
	if (problem->kind == FAULT_DEVICE_ISOLATED)
		return device && !gpu_bandwidth(device)->fabric.links[AT_BASELINE];
	return problem->kind == FAULT_DEVICE_LOST && !device;
}

/* The part may work at its full rate now, so the figures do not show the harm. */
static const char *risk_of(const struct event *problem)
{
	if (problem->kind == FAULT_REPEATED_OUTAGES)
		return "It is likely to fail again, and to end the job that uses it";
	if (problem->kind == FAULT_VERIFY_CRITICAL)
		return "Jobs that use it may fail, hang or get wrong results";
	return "Jobs that use it may be slower than the topology promises";
}

struct cost problem_cost(const struct node *node, const struct event *problem)
{
	const struct device *device = node_find_device(node, problem->subject);
	const struct link *link = node_find_link(node, problem->subject);
	const struct path *path = node_find_path(node, problem->subject);
	struct cost cost = {};

	if (link)
		cost_of_link(&cost, link);
	else if (path)
		cost_of_path(&cost, path);
	else if (is_never_seen(device, problem))
		append(&cost, "What is missing has never been seen, so its bandwidth is not known");
	else if (device)
		cost_of_device(&cost, node, device);
	else if (problem->kind == FAULT_FABRIC_FAILED)
		append(&cost, "New jobs cannot rely on the fabric");
	else
		append(&cost, NOTHING_KNOWN);
	if (event_needs_proof(problem))
		gl_set_string(cost.summary, risk_of(problem));
	append(&cost, ".");
	return cost;
}
