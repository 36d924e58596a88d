// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a recorded trial does to the node's problems. */
#include "cost/bandwidth.h"
#include "verify/private.h"

/* What only the built-in load can disprove. A command need not use a GPU's PCIe link at all. */
static bool is_beyond_counters(const struct node *node, const char *subject)
{
	const struct link *link = node_find_link(node, subject);

	if (find_nic(node, subject))
		return false;
	if (proof_has_failed(node, subject, DISPROOF_CORRUPT) ||
	    proof_has_failed(node, subject, DISPROOF_COPY_FAILED) ||
	    proof_has_failed(node, subject, DISPROOF_NO_PEER_ACCESS))
		return true;
	if (!link || !link_traits(link)->uplink)
		return proof_has_failed(node, subject, DISPROOF_SLOW);
	return proof_has_failed(node, subject, DISPROOF_ERRORS);
}

/* What shows only beside the part's siblings, or in a GPU's copies with all others. */
static bool needs_whole_node(const struct node *node, const char *subject)
{
	return proof_has_failed(node, subject, DISPROOF_SLOW) ||
	       proof_has_failed(node, subject, DISPROOF_NO_SHARE) ||
	       proof_has_failed(node, subject, DISPROOF_NO_PEER_ACCESS) ||
	       (node_find_device(node, subject) && is_beyond_counters(node, subject));
}

static void prove(const struct trial *trial, struct node *node, const char *subject)
{
	if ((trial->built_in || !is_beyond_counters(node, subject)) &&
	    (trial->whole_node || !needs_whole_node(node, subject)))
		proof_pass(node, subject);
}

/* A link that the load did not use has only been seen up, as it is between any two outages. */
static bool is_idle(const struct trial *trial, const struct link *link)
{
	const struct entrant *entrant = entrant_find(&trial->links, link->id);

	return !link_traits(link)->uplink && (link_traits(link)->leaves_node || !trial->built_in) &&
	       entrant && !entrant->loaded;
}

static bool has_peer_outside(const struct trial *trial, const struct node *node,
			     const struct device *gpu)
{
	const struct path *path;

	vec_for_each(path, &node->paths) {
		const struct device *peer = path->ends[path->ends[0] == gpu];

		if ((path->ends[0] == gpu || path->ends[1] == gpu) && !peer->excluded &&
		    path_bandwidth(path)->hops[AT_BASELINE] == 1 && !scope_has_gpu(trial, peer))
			return true;
	}
	return false;
}

/* A device is covered once all its links are. */
static bool is_covered(const struct trial *trial, const struct node *node,
		       const struct device *device)
{
	const struct link *link;

	if (device->record.kind == GPULINK_KIND_GPU)
		return !has_peer_outside(trial, node, device);
	if (device->record.kind == GPULINK_KIND_NIC)
		return !vec_find(link, &device->links, is_idle(trial, link));
	return trial->whole_node;
}

static void apply_pass(const struct trial *trial, struct node *node)
{
	const struct entrant *entrant;
	const struct path *path;

	vec_for_each(entrant, &trial->devices)
		if (is_covered(trial, node, node_find_device(node, entrant->id)))
			prove(trial, node, entrant->id);
	vec_for_each(entrant, &trial->links) {
		const struct link *link = node_find_link(node, entrant->id);

		if (!is_idle(trial, link) &&
		    (!link_traits(link)->uplink || link->device->record.kind != GPULINK_KIND_NIC ||
		     is_covered(trial, node, link->device)))
			prove(trial, node, link->owner->id);
	}
	vec_for_each(path, &node->paths)
		if (scope_has_gpu(trial, path->ends[0]) && scope_has_gpu(trial, path->ends[1]))
			prove(trial, node, path->id);
	if (trial->whole_node)
		prove(trial, node, "");
}

void apply_result(const struct trial *trial, struct node *node)
{
	const struct blame *blame;

	if (trial->node.result == RESULT_PASS)
		apply_pass(trial, node);
	vec_for_each(blame, &trial->blames)
		if (blame->latches)
			proof_fail(node, blame->subject, blame->disproof, blame->why);
}
