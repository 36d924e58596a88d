// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A digest of the topology that is the same on every healthy node of a kind. Each
 * GPU's colour starts from what it is and is refined by its neighbours' colours;
 * they are only ever summed, so neither order nor addresses matter. It leaves out
 * speeds, which drivers report differently from one version to the next.
 */
#include "judge/judge.h"

#define ROUNDS 3

/* SplitMix64's finaliser */
static u64 mix(u64 hash, u64 value)
{
	hash += value + 0x9e3779b97f4a7c15ULL;
	hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9ULL;
	hash = (hash ^ hash >> 27) * 0x94d049bb133111ebULL;
	return hash ^ hash >> 31;
}

static bool is_present_gpu(const struct device *device)
{
	return device->record.kind == GPULINK_KIND_GPU && device->present;
}

static u64 own_colour(const struct device *gpu)
{
	u64 links = 0;
	const struct link *link;

	vec_for_each(link, &gpu->links) {
		const struct link_record *record = &link->record;

		if (record->type == GPULINK_LINK_TYPE_PCIE && link->reported)
			links += mix(record->type, link->seen.width ?: link->baseline.width);
		else if (record->expected && !link_is_fabric(link) && link->health != LINK_FAILED)
			links += mix(record->type, 0);
		if (link->health == LINK_DEGRADED && link->below_baseline_since_ns)
			links += mix(record->type, U64_MAX);
	}
	return mix(mix(gpu->record.vendor, (u64)gpu->record.product << 32), links);
}

static u64 path_colour(const struct path *path)
{
	const struct gl_path *judged = &path->judged;
	u64 colour = mix(judged->type, 0);

	for (const char *c = path_pcie_distance(path); *c; c++)
		colour = mix(colour, *c);
	return judged->hops ? mix(mix(colour, judged->links), judged->weight) : colour;
}

void judge_fingerprint(struct node *node)
{
	u64 colours[GL_MAX_DEVICES] = {}, sum = 0;
	const struct device *gpu;
	const struct path *path;

	vec_for_each(gpu, &node->devices)
		if (is_present_gpu(gpu))
			colours[gpu->gpu_index] = own_colour(gpu);

	for (int round = 0; round < ROUNDS; round++) {
		u64 neighbours[GL_MAX_DEVICES] = {};

		vec_for_each(path, &node->paths) {
			unsigned int a = path->ends[0]->gpu_index, b = path->ends[1]->gpu_index;
			u64 colour = path_colour(path);

			if (!is_present_gpu(path->ends[0]) || !is_present_gpu(path->ends[1]))
				continue;
			neighbours[a] += mix(mix(colours[b], 1), colour);
			neighbours[b] += mix(mix(colours[a], 1), colour);
		}
		for (unsigned int i = 0; i < GL_MAX_DEVICES; i++)
			colours[i] = mix(mix(colours[i], 2), neighbours[i]);
	}

	vec_for_each(gpu, &node->devices)
		sum += is_present_gpu(gpu) ? colours[gpu->gpu_index] : 0;
	snprintf(node->fingerprint, sizeof(node->fingerprint), "%016llx", sum);
}
