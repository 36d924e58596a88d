/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The one rule for paths, for the module and the daemon. The caller numbers its GPUs, adds all
 * their links and routes, solves, and asks for any pair. It says only whether each link is usable;
 * which links and routes count, and what they amount to, is decided here.
 */
#ifndef GPULINK_PATHS_H
#define GPULINK_PATHS_H

#include <gpulink/link-types.h>
#include <gpulink/report.h>

/* The weight of one hop. It is amdgpu's figure, and the uAPI promises it for every type of link. */
#define GL_HOP_WEIGHT 15

struct gl_path {
	u32 type;
	u32 weight;	   /* 0 if unknown, or if there is no route */
	u32 driver_weight; /* 0 if unknown */
	u32 hops;	   /* 0 if there is no route over the fabric */
	u32 links;	   /* usable links that join the pair, directly or through switches */
	u64 bandwidth;	   /* of those links: bytes a second, one direction */
};

static inline bool gl_path_equal(const struct gl_path *a, const struct gl_path *b)
{
	return a->type == b->type && a->weight == b->weight &&
	       a->driver_weight == b->driver_weight && a->hops == b->hops && a->links == b->links &&
	       a->bandwidth == b->bandwidth;
}

/* One end of a cable. */
struct gl_path_link {
	u32 type;
	u32 peer_kind;
	unsigned int peer; /* the number of the GPU at the other end, or GL_NO_INDEX */
	bool usable;
	u64 bandwidth;
};

static inline bool gl_link_makes_paths(u32 type, u32 peer_kind)
{
	return gl_link_traits(type)->joins_gpus && peer_kind != GPULINK_KIND_CPU;
}

/* Of two routes between the same GPUs, the higher rank counts, and then the greater weight. */
static inline bool gl_route_outranks(const struct gl_route *route, const struct gl_route *other)
{
	return route->type == other->type ? route->weight > other->weight :
					    gl_link_type_outranks(route->type, other->type);
}

struct gl_paths;

/* Returns NULL without memory. Free it with gl_host_free(). */
struct gl_paths *gl_paths_new(unsigned int n_gpus);

void gl_paths_add_link(struct gl_paths *paths, unsigned int gpu, const struct gl_path_link *link);

/* @peer is GL_NO_INDEX if the route does not lead to a known GPU. */
void gl_paths_add_route(struct gl_paths *paths, unsigned int gpu, unsigned int peer,
			const struct gl_route *route);

/* No link of this GPU is usable, whatever has been or will be added. */
void gl_paths_isolate(struct gl_paths *paths, unsigned int gpu);

void gl_paths_solve(struct gl_paths *paths);
struct gl_path gl_paths_get(const struct gl_paths *paths, unsigned int a, unsigned int b);

#endif
