// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Whether the driver allows peer-to-peer access between linked GPUs. NCCL asks the same, and gives
 * up if it is refused. The answer makes the driver search its links with all GPUs locked, so a pair
 * is asked about when its links change, and otherwise seldom.
 */
#include <gpulink/names.h>

#include "fabric/nvidia/probe/nvml-reader.h"

#define BANDWIDTH_MODE_OFF 1
#define PERIOD_NS (300 * NSEC_PER_SEC)
/* A GPU whose links have just changed may be about to hang. */
#define CALM_NS (3 * NSEC_PER_SEC / 2)
/* The peer's state is a round old, so one refusal may have a cause that is not known yet. */
#define REFUSALS_TO_BELIEVE 3

static u32 query(struct nvml_gpu *gpu, const char *address, bool *ret_allowed)
{
	u32 status = NV_P2P_STATUS_OK;
	struct nv_device *peer;
	u32 result = nvml_call(DeviceGetHandleByPciBusId_v2, address, &peer);

	if (!result)
		result = nvml_call(DeviceGetP2PStatus, gpu->handle, peer, NV_P2P_CAPS_INDEX_READ,
				   &status);
	if (!result && status == NV_P2P_STATUS_OK)
		result = nvml_call(DeviceGetP2PStatus, gpu->handle, peer, NV_P2P_CAPS_INDEX_WRITE,
				   &status);
	*ret_allowed = status == NV_P2P_STATUS_OK;
	return result;
}

/* An error may be about either GPU, so it is no evidence against this one. */
static void ask(struct nvml_gpu *gpu, struct nvml_pair *pair, u64 now_ns)
{
	bool allowed;
	u32 result = query(gpu, pair->peer, &allowed);

	pair->gap.cause = 0;
	if (result) {
		nvml_explain(&pair->gap, "peer-to-peer status", result);
		gl_set_string(pair->gap.source, "nvml_p2p");
	} else if (allowed) {
		pair->answer = GPULINK_ROUTE_FLAGS_ALLOWED;
		pair->refusals = 0;
	} else if (++pair->refusals >= REFUSALS_TO_BELIEVE) {
		pair->answer = GPULINK_ROUTE_FLAGS_REFUSED;
	}
	if (result ? nvml_unsupported(result) : allowed)
		pair->backoff = (struct nvml_backoff){ .due_ns = now_ns + PERIOD_NS };
	else
		nvml_back_off_up_to(&pair->backoff, now_ns, PERIOD_NS);
}

void nvml_read_p2p(struct nvml_gpu *gpu, u64 now_ns)
{
	for (unsigned int i = 0; i < gpu->n_pairs && !gpu->lost; i++)
		if (gpu->pairs[i].settled && now_ns >= gpu->pairs[i].backoff.due_ns)
			ask(gpu, &gpu->pairs[i], now_ns);
}

static unsigned int links_towards(const struct gl_report *from, const struct gl_report *to)
{
	const struct gl_link *link;
	unsigned int count = 0;

	gl_for_each_link(link, from)
		count += gl_state_works(link->state) &&
			 (link->peer_kind == GPULINK_KIND_SWITCH ||
			  gl_streq(link->peer_device, to->info.device));
	return count;
}

static bool is_settled(const struct gl_device_info *info)
{
	const u32 faults = GPULINK_FABRIC_FAULTS_UNHEALTHY | GPULINK_FABRIC_FAULTS_MISCONFIGURED;

	if (info->state != GPULINK_DEVICE_STATE_ACTIVE ||
	    info->flags & (GPULINK_REPORT_FLAGS_NEEDS_RESET | GPULINK_REPORT_FLAGS_UNASSIGNED))
		return false;
	if (!info->fabric.state)
		return info->manager_state != GPULINK_MANAGER_STATE_ABSENT &&
		       info->manager_state != GPULINK_MANAGER_STATE_STARTING;
	return info->fabric.state == GPULINK_FABRIC_STATE_COMPLETED && !info->fabric.status &&
	       !(info->fabric.faults & faults);
}

/* A call that names a GPU whose own reader hangs would hang this one too. */
static bool is_answering(const struct gl_sampler *peer, u64 now_ns)
{
	return !peer->reading_since_ns || peer->reading_since_ns + NSEC_PER_SEC / 2 > now_ns;
}

static struct nvml_pair *get_pair(struct nvml_gpu *gpu, const char *peer)
{
	struct nvml_pair *pairs;

	for (unsigned int i = 0; i < gpu->n_pairs; i++)
		if (gl_streq(gpu->pairs[i].peer, peer))
			return &gpu->pairs[i];
	pairs = gl_array_grow(gpu->pairs, gpu->n_pairs, &gpu->pairs_room, sizeof(*pairs));
	if (!pairs)
		return NULL;
	gpu->pairs = pairs;
	gl_set_string(pairs[gpu->n_pairs].peer, peer);
	return &pairs[gpu->n_pairs++];
}

/*
 * Without switches, a Hopper's driver waits up to 10 s for a link that has not trained, and logs an
 * Xid for each link at each turn. Its bridges and boards join GPUs by even numbers of links.
 */
static bool may_have_untrained_link(const struct gl_report *from, const struct gl_report *to)
{
	const struct gl_link *link;
	unsigned int direct = 0;
	bool dropped = false;

	gl_for_each_link(link, from) {
		direct +=
			gl_state_works(link->state) && gl_streq(link->peer_device, to->info.device);
		dropped |= link->peer_kind == GPULINK_KIND_GPU && !gl_state_works(link->state);
	}
	return direct && (dropped || direct % 2);
}

/* The driver refuses these pairs by design. */
static bool are_kept_apart(const struct gl_device_info *a, const struct gl_device_info *b)
{
	return a->partition_mode[0] || b->partition_mode[0] ||
	       a->fabric.bandwidth_mode != b->fabric.bandwidth_mode ||
	       a->fabric.bandwidth_mode == BANDWIDTH_MODE_OFF ||
	       (is_settled(a) && is_settled(b) && a->fabric.clique != b->fabric.clique);
}

static void follow_pair(struct nvml_pair *pair, const struct nvml_gpu *gpu,
			const struct gl_report *ours, const struct gl_sampler *peer)
{
	const struct gl_report *theirs = &peer->report;
	unsigned int there = links_towards(ours, theirs), back = links_towards(theirs, ours);
	bool apart = are_kept_apart(&ours->info, &theirs->info);
	bool settled =
		there && back && !apart && is_settled(&ours->info) && is_settled(&theirs->info);

	if (!nvml_is_before_hopper(gpu))
		settled &= !may_have_untrained_link(ours, theirs) &&
			   !may_have_untrained_link(theirs, ours);
	if (apart)
		pair->answer = 0;
	if (!settled || pair->links != there + back)
		pair->backoff = (struct nvml_backoff){ .due_ns = ours->sampled_ns + CALM_NS };
	if (!settled)
		pair->refusals = 0;
	pair->links = there + back;
	pair->settled = settled && is_answering(peer, ours->sampled_ns);
}

static void report_pair(const struct nvml_pair *pair, struct gl_report *report)
{
	struct gl_route *route = pair->answer ? gl_report_add_route(report) : NULL;

	gl_report_add_gap(report, &pair->gap);
	if (!route)
		return;
	gl_set_string(route->peer, pair->peer);
	route->type = GPULINK_LINK_TYPE_NVLINK;
	route->flags = pair->answer;
}

void nvml_report_p2p(struct gl_sampler *sampler, struct gl_report *report)
{
	struct nvml_gpu *gpu = sampler->state;
	const struct gl_sampler *peer;

	for (unsigned int i = 0; i < gpu->n_pairs; i++)
		gpu->pairs[i].settled = false;
	gl_for_each_sampler(peer, sampler->roster) {
		struct nvml_pair *pair = NULL;

		if (peer->reader == sampler->reader &&
		    gl_id_compare(sampler->device, peer->device) < 0)
			pair = get_pair(gpu, peer->device);
		if (!pair)
			continue;
		follow_pair(pair, gpu, report, peer);
		report_pair(pair, report);
	}
}
