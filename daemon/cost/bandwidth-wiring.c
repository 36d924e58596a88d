// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Extracts the inputs of the bandwidth figures from the judge's results. A link counts at its
 * baseline rate unless the judge has found it below that, so an idle link that slows down, or a
 * driver that rounds differently, costs nothing.
 */
#include "cost/bandwidth.h"
#include "judge/judge.h"
#include "model/fabric.h"
#include "portable/sysfs/pci.h"

/* Far above any link, and low enough for sums over a node not to overflow. */
#define MAX_LINK_BYTES (1ULL << 44)

static bool leads_to_cpu(const struct link *link)
{
	return link_type_is_to_cpu(link->record.type) ||
	       (link->record.type != GPULINK_LINK_TYPE_PCIE &&
		link->record.peer_kind == GPULINK_KIND_CPU);
}

/* Leaves out links that are switched off on purpose, as by MIG, or that cannot be seen. */
static bool is_counted(const struct link *link)
{
	if (device_links_are_unknown(link->device) ||
	    (link_peer(link) && link_peer(link)->record.kind == GPULINK_KIND_GPU &&
	     device_links_are_unknown(link_peer(link))))
		return false;
	return link->record.expected && !(link->health == LINK_UNUSED && link_reads_broken(link));
}

static bool is_out_of_service(const struct device *device)
{
	return device && (!device->present || (device->state == GPULINK_DEVICE_STATE_UNBOUND &&
					       device->record.kind == GPULINK_KIND_GPU));
}

static bool has_joined_fabric(const struct node *node, const struct device *gpu)
{
	return !gpu->joining && !problem_find(node, FAULT_FABRIC_FAILED, gpu->record.id);
}

static bool is_usable(const struct link *link)
{
	return link->health != LINK_FAILED && !link_reads_broken(link) &&
	       !is_out_of_service(link->device) && !is_out_of_service(link->peer);
}

static u64 scale(u64 value, u64 numerator, u64 denominator)
{
	return denominator ? (u64)((unsigned __int128)value * numerator / denominator) : 0;
}

static void add_links(struct trunk *trunk, enum when when, u32 count, u64 each,
		      struct link_rating rating)
{
	u64 *bytes = trunk->capacity.bytes[when];

	each = min(each, MAX_LINK_BYTES);
	trunk->links[when] += count;
	bytes[RATE_SIGNALLING] += count * each;
	bytes[RATE_PAYLOAD] += count * scale(each, 2 * rating.payload, rating.signalling);
}

/* The link's present bandwidth if it is below its baseline, or else 0. */
static u64 reduced_rate(const struct link *link)
{
	return link && link->below_baseline_since_ns ? link->seen.bandwidth : 0;
}

static void add_link(struct trunk *trunk, const struct link *link, bool usable,
		     struct link_rating rating)
{
	const struct link *far = link_far_gpu_end(link);
	u64 rate = lesser_known(link->baseline.bandwidth, far ? far->baseline.bandwidth : 0);

	rate = rate ?: rating.signalling;
	add_links(trunk, AT_BASELINE, 1, rate, rating);
	rate = lesser_known(rate, lesser_known(reduced_rate(link), reduced_rate(far)));
	if (usable)
		add_links(trunk, NOW, 1, rate, rating);
}

/* @type is the fallback for a GPU that lists no such link. */
static struct link_rating rating_of(const struct device *gpu, bool to_cpu, u32 type)
{
	const struct fabric_ops *fabric;
	struct link_rating rating = {};
	const struct link *link;
	u64 best = 0;

	vec_for_each(link, &gpu->links) {
		if (to_cpu ? leads_to_cpu(link) : link_is_fabric(link)) {
			best = max(best, link->baseline.bandwidth);
			type = link->record.type;
		}
	}
	for_each_fabric(fabric, rate_link)
		if (!rating.payload)
			rating = fabric->rate_link(gpu->record.product, type, to_cpu, best);
	return rating;
}

/* Uses the speed in the open problem, since the link may be idle and slower now. */
static u32 loaded_speed(const struct node *node, const struct link *link)
{
	const struct event *problem = problem_find(node, FAULT_LINK_DEGRADED, link->owner->id);

	return event_number(problem, "speed") ?: link->baseline.speed;
}

static void cap_rate(u64 bytes[RATE_KINDS], u32 width, u32 speed)
{
	u64 raw = min((u64)width * speed * (1000000 / 8), MAX_LINK_BYTES);

	bytes[RATE_SIGNALLING] = lesser_known(bytes[RATE_SIGNALLING], raw);
	bytes[RATE_PAYLOAD] =
		lesser_known(bytes[RATE_PAYLOAD], min(2 * gl_pcie_payload(width, speed), 2 * raw));
}

static bool is_above(const struct link *uplink, const struct device *device)
{
	const struct link *link;

	return vec_find(link, &device->links, link->owner == uplink->owner);
}

/* The narrowest PCIe link on the way to @peer, or to the root port if @peer is NULL. */
static struct figure pcie_figure(const struct node *node, const struct device *gpu,
				 const struct device *peer)
{
	struct figure figure = {};
	const struct link *link;

	vec_for_each(link, &gpu->links) {
		if (link->record.type != GPULINK_LINK_TYPE_PCIE || (peer && is_above(link, peer)))
			continue;
		cap_rate(figure.bytes[AT_BASELINE], link->baseline.width, link->baseline.speed);
		cap_rate(figure.bytes[NOW],
			 link->below_baseline_since_ns ? link->seen.width : link->baseline.width,
			 link->owner->record.slow_under_load ? loaded_speed(node, link) :
							       link->baseline.speed);
	}
	if (is_out_of_service(gpu))
		memset(figure.bytes[NOW], 0, sizeof(figure.bytes[NOW]));
	return figure;
}

static bool clique_is_trusted(const struct device *gpu, enum when when)
{
	return fabric_is_joined(&gpu->info.fabric) && (when == NOW || !gpu->odd_since_ns);
}

/* A GPU with no clique, or at baseline with an odd one, joins the first trusted clique. */
static u32 clique_number(const struct vec *gpus, const struct device *gpu, enum when when)
{
	for (unsigned int i = 0; i < gpus->count; i++)
		if (clique_is_trusted(gpus->items[i], when) &&
		    (!clique_is_trusted(gpu, when) || devices_share_clique(gpu, gpus->items[i])))
			return i;
	return 0;
}

static struct gpu_wiring wire_gpu(const struct node *node, const struct vec *gpus, u32 number)
{
	const struct device *gpu = gpus->items[number];
	struct link_rating to_fabric = rating_of(gpu, false, 0), to_cpu = rating_of(gpu, true, 0);
	bool joined = has_joined_fabric(node, gpu);
	struct gpu_wiring wiring = {
		.number = number,
		.gpus = gpus->count,
		.lost = is_out_of_service(gpu),
	};
	const struct link *link;

	vec_for_each(link, &gpu->links) {
		bool switched = link->record.peer_kind == GPULINK_KIND_SWITCH;
		bool usable = is_usable(link) && (joined || !switched);

		/* A topology lists a GPU's single link to the CPU once per NUMA node. */
		if (is_counted(link) && leads_to_cpu(link) &&
		    (!reader_traits(link->record.reader)->lists_cpu_routes ||
		     !wiring.host.links[AT_BASELINE]))
			add_link(&wiring.host, link, usable, to_cpu);
		if (!is_counted(link) || !link_is_fabric(link))
			continue;
		wiring.type = link->record.type;
		add_link(&wiring.ports, link, usable, to_fabric);
		if (switched)
			add_link(&wiring.switches, link, usable, to_fabric);
	}
	if (!wiring.host.links[AT_BASELINE] && !device_links_are_unknown(gpu))
		wiring.host.capacity = pcie_figure(node, gpu, NULL);
	for_each_when(when)
		wiring.clique[when] = clique_number(gpus, gpu, when);
	return wiring;
}

/* Stands in for unlisted links: a driver that only counts them has one rate per GPU. */
static u64 port_rate(const struct device *gpu, enum when when)
{
	const struct trunk *ports = &gpu_bandwidth(gpu)->wiring.ports;

	return scale(ports->capacity.bytes[when][RATE_SIGNALLING], 1, ports->links[when]);
}

static struct trunk counted_trunk(const struct path *path, u32 baseline_links,
				  struct link_rating rating)
{
	const struct path_record *record = &path->record;
	u64 rate = rating.signalling ?: scale(record->route_bandwidth, 1, record->route_links);
	u32 links[WHENS] = { [AT_BASELINE] = min(baseline_links, (u32)GL_MAX_LINKS) };
	struct trunk trunk = {};

	if (path->current.hops == 1)
		links[NOW] = min(path->current.links, links[AT_BASELINE]);
	for_each_when(when) {
		u64 each = lesser_known(port_rate(path->ends[0], when),
					port_rate(path->ends[1], when));

		add_links(&trunk, when, links[when], each ?: rate, rating);
	}
	return trunk;
}

static struct trunk direct_trunk(const struct path *path)
{
	u32 links = path->record.hops == 1 ? max(path->record.links, 1U) : 0;
	struct link_rating rating;
	struct trunk trunk = {};
	const struct link *link;
	u32 ports = 0;

	if (!links)
		return trunk;
	rating = rating_of(path->ends[0], false, path->record.type);
	vec_for_each(link, &path->ends[0]->links) {
		if (link->peer != path->ends[1] || !link_is_fabric(link))
			continue;
		ports += link->record.expected;
		if (is_counted(link))
			add_link(&trunk, link, is_usable(link) && !link->owner->missing, rating);
	}
	return ports >= links ? trunk : counted_trunk(path, links, rating);
}

static struct figure off_fabric_figure(const struct node *node, const struct path *path)
{
	struct figure ends[2], figure = {};

	for (unsigned int end = 0; end < 2; end++) {
		const struct trunk *host = &gpu_bandwidth(path->ends[end])->wiring.host;

		ends[end] = host->links[AT_BASELINE] ?
				    host->capacity :
				    pcie_figure(node, path->ends[end], path->ends[!end]);
	}
	for_each_when(when)
		for_each_rate(rate)
			figure.bytes[when][rate] =
				min(ends[0].bytes[when][rate], ends[1].bytes[when][rate]);
	return figure;
}

static bool meet_in_switches(const struct path *path)
{
	const struct gpu_wiring *a = &gpu_bandwidth(path->ends[0])->wiring;
	const struct gpu_wiring *b = &gpu_bandwidth(path->ends[1])->wiring;

	return a->switches.links[AT_BASELINE] && b->switches.links[AT_BASELINE] &&
	       a->clique[AT_BASELINE] == b->clique[AT_BASELINE];
}

static bool replace(void *old, const void *new, size_t size)
{
	bool differs = memcmp(old, new, size) != 0;

	memcpy(old, new, size);
	return differs;
}

bool wiring_update(struct node *node, const struct vec *gpus)
{
	bool changed = false;
	struct path *path;

	for (unsigned int i = 0; i < gpus->count; i++) {
		struct gpu_wiring wiring = wire_gpu(node, gpus, i);
		struct device *gpu = gpus->items[i];

		changed |= replace(&gpu_bandwidth(gpu)->wiring, &wiring, sizeof(wiring));
	}
	vec_for_each(path, &node->paths) {
		bool hidden = device_links_are_unknown(path->ends[0]) ||
			      device_links_are_unknown(path->ends[1]);
		struct pair_wiring wiring = {};

		if (!hidden)
			wiring.direct = direct_trunk(path);
		if (!hidden && !wiring.direct.links[AT_BASELINE] && !meet_in_switches(path))
			wiring.outside = off_fabric_figure(node, path);
		changed |= replace(&path_bandwidth(path)->wiring, &wiring, sizeof(wiring));
	}
	return changed;
}
