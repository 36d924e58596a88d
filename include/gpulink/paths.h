/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Paths between GPUs. The caller numbers its GPUs, adds what it knows of their
 * links and of the drivers' routes, solves, and asks for any pair.
 */
#ifndef GPULINK_FABRIC_H
#define GPULINK_FABRIC_H

#include <gpulink/report.h>

/* What amdgpu charges for one xGMI hop. */
#define GL_HOP_WEIGHT 15

/* The peer of a link that ends at any switch. */
#define GL_FABRIC_SWITCH GL_NO_INDEX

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

struct gl_fabric;

/* Returns NULL without memory. Free it with gl_host_free(). */
struct gl_fabric *gl_fabric_new(unsigned int n_gpus);

/* Adds one end of a cable. It is not @usable if either end says so. */
void gl_fabric_add_link(struct gl_fabric *fabric, unsigned int gpu, unsigned int peer, u32 type,
			bool usable, u64 bandwidth);
void gl_fabric_add_route(struct gl_fabric *fabric, unsigned int gpu, unsigned int peer,
			 const struct gl_route *route);

/* No link of this GPU is usable, whatever has been or will be added. */
void gl_fabric_cut(struct gl_fabric *fabric, unsigned int gpu);

void gl_fabric_solve(struct gl_fabric *fabric);
struct gl_path gl_fabric_path(const struct gl_fabric *fabric, unsigned int a, unsigned int b);

#endif
