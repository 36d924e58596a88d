// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/paths.h>
#include <gpulink/host.h>

/* The links from one GPU to one peer, as that GPU sees them. */
struct bundle {
	u32 type;
	u32 cables;
	u32 broken;
	u64 bandwidth; /* of the usable ones */
};

struct pair {
	struct bundle bundle;
	u32 route_type, route_weight, route_links;
	u64 route_bandwidth;
	bool forwards; /* the pair has a usable xGMI link, which others' traffic may cross */
	u8 hops;
};

struct gl_fabric {
	unsigned int n_gpus;
	bool cut[GL_MAX_DEVICES];
	struct bundle to_switches[GL_MAX_DEVICES];
	struct pair pairs[];
};

#define PAIR(fabric, a, b) (&(fabric)->pairs[(a) * (fabric)->n_gpus + (b)])

struct gl_fabric *gl_fabric_new(unsigned int n_gpus)
{
	struct gl_fabric *fabric;

	if (n_gpus > GL_MAX_DEVICES)
		return NULL;
	fabric = gl_host_alloc(sizeof(*fabric) + sizeof(struct pair) * n_gpus * n_gpus);
	if (fabric)
		fabric->n_gpus = n_gpus;
	return fabric;
}

void gl_fabric_add_link(struct gl_fabric *fabric, unsigned int gpu, unsigned int peer, u32 type,
			bool usable, u64 bandwidth)
{
	struct bundle *bundle = peer == GL_FABRIC_SWITCH ? &fabric->to_switches[gpu] :
							   &PAIR(fabric, gpu, peer)->bundle;

	bundle->type = type;
	bundle->cables++;
	if (usable)
		bundle->bandwidth += bandwidth;
	else
		bundle->broken++;
}

void gl_fabric_add_route(struct gl_fabric *fabric, unsigned int gpu, unsigned int peer,
			 const struct gl_route *route)
{
	struct pair *pair = PAIR(fabric, min(gpu, peer), max(gpu, peer));
	/* A driver that counts no links still says whether the pair is direct. */
	u32 links = route->hops == 1 ? max(route->links, 1U) : 0;

	/* Where the ends differ, a fabric outranks PCIe and the heavier weight holds. */
	if (route->type < pair->route_type)
		return;
	if (route->type > pair->route_type)
		pair->route_weight = 0;
	pair->route_type = route->type;
	pair->route_weight = max(pair->route_weight, route->weight);
	pair->route_links = max(pair->route_links, links);
	pair->route_bandwidth = max(pair->route_bandwidth, route->bandwidth);
}

void gl_fabric_cut(struct gl_fabric *fabric, unsigned int gpu)
{
	fabric->cut[gpu] = true;
}

/* The type, links and bandwidth of what joins two GPUs directly. */
static struct gl_path direct_path(const struct gl_fabric *fabric, unsigned int a, unsigned int b)
{
	const struct bundle *there = &PAIR(fabric, a, b)->bundle;
	const struct bundle *back = &PAIR(fabric, b, a)->bundle;
	const struct pair *pair = PAIR(fabric, min(a, b), max(a, b));
	u32 listed = max(there->cables, back->cables);
	u32 total = max(listed, pair->route_links);
	struct gl_path path = { .type = max(there->type, back->type) };

	path.type = max(path.type, pair->route_type);
	if (!path.type)
		path.type = GPULINK_LINK_TYPE_PCIE;
	if (path.type == pair->route_type)
		path.driver_weight = pair->route_weight;
	if (fabric->cut[a] || fabric->cut[b])
		return path;

	/* Links that only the driver's count knows of have no state, and so are usable. */
	path.links = total - max(there->broken, back->broken);
	if (!path.links)
		return path;
	path.bandwidth = max(there->bandwidth, back->bandwidth);
	if (!path.bandwidth && pair->route_links)
		path.bandwidth = div64_u64(pair->route_bandwidth, pair->route_links) * path.links;
	return path;
}

/* Breadth first. Only xGMI forwards through a third GPU. */
static void count_hops_from(struct gl_fabric *fabric, unsigned int origin)
{
	unsigned int head = 0, tail = 0;
	u8 queue[GL_MAX_DEVICES];

	queue[tail++] = origin;
	while (head < tail) {
		unsigned int at = queue[head++];

		for (unsigned int next = 0; next < fabric->n_gpus; next++) {
			struct pair *reach = PAIR(fabric, origin, next);

			if (next == origin || reach->hops || !PAIR(fabric, at, next)->forwards)
				continue;
			reach->hops = PAIR(fabric, origin, at)->hops + 1;
			queue[tail++] = next;
		}
	}
}

void gl_fabric_solve(struct gl_fabric *fabric)
{
	for (unsigned int a = 0; a < fabric->n_gpus; a++) {
		for (unsigned int b = 0; b < fabric->n_gpus; b++) {
			struct gl_path path = direct_path(fabric, a, b);

			PAIR(fabric, a, b)->forwards =
				path.type == GPULINK_LINK_TYPE_XGMI && path.links;
		}
	}
	for (unsigned int a = 0; a < fabric->n_gpus; a++)
		count_hops_from(fabric, a);
}

/* All switches count as one: drivers do not show the links between them. */
static void add_switched(const struct gl_fabric *fabric, unsigned int a, unsigned int b,
			 struct gl_path *path)
{
	const struct bundle *up = &fabric->to_switches[a], *down = &fabric->to_switches[b];
	u32 links = min(up->cables - up->broken, down->cables - down->broken);

	if (!up->cables || !down->cables || up->type != down->type || up->type < path->type)
		return;
	if (up->type != path->type)
		*path = (struct gl_path){ .type = up->type };
	if (!links || fabric->cut[a] || fabric->cut[b])
		return;
	if (!path->hops)
		path->hops = 2;
	path->links += links;
	path->bandwidth += min(up->bandwidth, down->bandwidth);
}

struct gl_path gl_fabric_path(const struct gl_fabric *fabric, unsigned int a, unsigned int b)
{
	struct gl_path path = direct_path(fabric, a, b);

	path.hops = path.links ? 1 : PAIR(fabric, a, b)->hops;
	if (path.hops > 1 && path.type != GPULINK_LINK_TYPE_XGMI) {
		path.type = GPULINK_LINK_TYPE_XGMI;
		path.driver_weight = 0;
	}
	add_switched(fabric, a, b, &path);

	if (path.hops)
		path.weight = max(path.driver_weight, path.hops * GL_HOP_WEIGHT);
	else if (path.type == GPULINK_LINK_TYPE_PCIE && !fabric->cut[a] && !fabric->cut[b])
		path.weight = path.driver_weight;
	return path;
}
