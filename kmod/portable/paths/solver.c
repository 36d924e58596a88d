// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/host.h>
#include <gpulink/paths.h>

/* The links from one GPU to one peer, as that GPU sees them. */
struct bundle {
	u32 type;
	u32 cables;
	u32 broken;
	u64 bandwidth; /* of the usable ones */
};

struct pair {
	struct bundle bundle;
	struct gl_route route; /* kept where the first GPU has the lower number */
	u8 forwarding_type;    /* of usable links that other GPUs' traffic may cross, or 0 */
	u8 hops, hops_type;    /* of the shortest route over such links */
};

struct gl_paths {
	unsigned int n_gpus;
	bool isolated[GL_MAX_DEVICES];
	struct bundle to_switches[GL_MAX_DEVICES];
	struct pair pairs[];
};

#define PAIR(paths, a, b) (&(paths)->pairs[(a) * (paths)->n_gpus + (b)])

struct gl_paths *gl_paths_new(unsigned int n_gpus)
{
	struct gl_paths *paths;

	if (n_gpus > GL_MAX_DEVICES)
		return NULL;
	paths = gl_host_alloc(sizeof(*paths) + sizeof(struct pair) * n_gpus * n_gpus);
	if (paths)
		paths->n_gpus = n_gpus;
	return paths;
}

void gl_paths_add_link(struct gl_paths *paths, unsigned int gpu, const struct gl_path_link *link)
{
	struct bundle *bundle;

	if (!gl_link_makes_paths(link->type, link->peer_kind) || link->peer == gpu)
		return;
	if (link->peer != GL_NO_INDEX)
		bundle = &PAIR(paths, gpu, link->peer)->bundle;
	else if (link->peer_kind == GPULINK_KIND_SWITCH)
		bundle = &paths->to_switches[gpu];
	else
		return;

	bundle->type = link->type;
	bundle->cables++;
	if (link->usable)
		bundle->bandwidth += link->bandwidth;
	else
		bundle->broken++;
}

void gl_paths_add_route(struct gl_paths *paths, unsigned int gpu, unsigned int peer,
			const struct gl_route *route)
{
	struct pair *pair;

	if (peer == GL_NO_INDEX || peer == gpu)
		return;
	pair = PAIR(paths, min(gpu, peer), max(gpu, peer));
	if (gl_route_outranks(route, &pair->route))
		pair->route = *route;
}

void gl_paths_isolate(struct gl_paths *paths, unsigned int gpu)
{
	paths->isolated[gpu] = true;
}

static u32 higher_type(u32 a, u32 b)
{
	return gl_link_type_outranks(a, b) ? a : b;
}

/* The type, links and bandwidth of what joins two GPUs directly. */
static struct gl_path direct_path(const struct gl_paths *paths, unsigned int a, unsigned int b)
{
	const struct bundle *there = &PAIR(paths, a, b)->bundle, *back = &PAIR(paths, b, a)->bundle;
	const struct gl_route *route = &PAIR(paths, min(a, b), max(a, b))->route;
	/* A driver that counts no links still says whether the pair is direct. */
	u32 route_links = route->hops == 1 ? max(route->links, 1U) : 0;
	u32 listed = max(there->cables, back->cables);
	struct gl_path path = { .type = higher_type(route->type, GPULINK_LINK_TYPE_PCIE) };

	path.type = higher_type(higher_type(there->type, back->type), path.type);
	if (path.type == route->type)
		path.driver_weight = route->weight;
	if (paths->isolated[a] || paths->isolated[b])
		return path;

	/* Links that only the driver's count knows of have no state, and so are usable. */
	path.links = max(listed, route_links) - max(there->broken, back->broken);
	if (!path.links)
		return path;
	path.bandwidth = max(there->bandwidth, back->bandwidth);
	if (!path.bandwidth && route_links)
		path.bandwidth = div64_u64(route->bandwidth, route_links) * path.links;
	return path;
}

/* Breadth first. A route through other GPUs stays on one type of link. */
static void count_hops_from(struct gl_paths *paths, unsigned int origin)
{
	unsigned int head = 0, tail = 0;
	u8 queue[GL_MAX_DEVICES];

	queue[tail++] = origin;
	while (head < tail) {
		unsigned int at = queue[head++];
		const struct pair *so_far = PAIR(paths, origin, at);

		for (unsigned int next = 0; next < paths->n_gpus; next++) {
			struct pair *reach = PAIR(paths, origin, next);
			u8 type = PAIR(paths, at, next)->forwarding_type;

			if (next == origin || reach->hops || !type ||
			    (at != origin && type != so_far->hops_type))
				continue;
			reach->hops = so_far->hops + 1;
			reach->hops_type = type;
			queue[tail++] = next;
		}
	}
}

void gl_paths_solve(struct gl_paths *paths)
{
	for (unsigned int a = 0; a < paths->n_gpus; a++) {
		for (unsigned int b = 0; b < paths->n_gpus; b++) {
			struct gl_path path = direct_path(paths, a, b);

			if (path.links && gl_link_traits(path.type)->forwards)
				PAIR(paths, a, b)->forwarding_type = path.type;
		}
	}
	for (unsigned int a = 0; a < paths->n_gpus; a++)
		count_hops_from(paths, a);
}

/* All switches count as one: drivers do not show the links between them. */
static void add_switched(const struct gl_paths *paths, unsigned int a, unsigned int b,
			 struct gl_path *path)
{
	const struct bundle *up = &paths->to_switches[a], *down = &paths->to_switches[b];
	u32 links = min(up->cables - up->broken, down->cables - down->broken);

	if (!up->cables || !down->cables || up->type != down->type ||
	    gl_link_type_outranks(path->type, up->type))
		return;
	if (up->type != path->type)
		*path = (struct gl_path){ .type = up->type };
	if (!links || paths->isolated[a] || paths->isolated[b])
		return;
	if (!path->hops)
		path->hops = 2;
	path->links += links;
	path->bandwidth += min(up->bandwidth, down->bandwidth);
}

struct gl_path gl_paths_get(const struct gl_paths *paths, unsigned int a, unsigned int b)
{
	const struct pair *pair = PAIR(paths, a, b);
	struct gl_path path = direct_path(paths, a, b);

	path.hops = path.links ? 1 : pair->hops;
	if (path.hops > 1 && path.type != pair->hops_type) {
		path.type = pair->hops_type;
		path.driver_weight = 0;
	}
	add_switched(paths, a, b, &path);
	if (PAIR(paths, min(a, b), max(a, b))->route.flags & GPULINK_ROUTE_FLAGS_REFUSED)
		return (struct gl_path){ .type = path.type };

	if (path.hops)
		path.weight = max(path.driver_weight, path.hops * GL_HOP_WEIGHT);
	else if (path.type == GPULINK_LINK_TYPE_PCIE && !paths->isolated[a] && !paths->isolated[b])
		path.weight = path.driver_weight;
	return path;
}
