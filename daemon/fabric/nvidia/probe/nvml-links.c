// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which links a GPU has, and their states. */
#include <gpulink/names.h>

#include "fabric/nvidia/probe/nvml-reader.h"

static void blank_link(struct nvml_link *link)
{
	link->state = GPULINK_LINK_STATE_UNKNOWN;
	link->state_unsupported = false;
	memset(link->values, 0xff, sizeof(link->values));
}

void nvml_blank_links(struct nvml_links *links)
{
	for (unsigned int i = 0; i < links->count; i++)
		blank_link(&links->items[i]);
}

bool nvml_has_working_link(const struct nvml_gpu *gpu)
{
	for (unsigned int i = 0; i < gpu->nvlinks.count; i++)
		if (gl_state_works(gpu->nvlinks.items[i].state))
			return true;
	return false;
}

/* The list never shrinks: a link that the driver stops counting must not vanish unnoticed. */
static void grow(struct nvml_gpu *gpu, struct nvml_links *links, u64 count, u64 limit)
{
	if (count > limit)
		gl_gap_explain(&gpu->gap, "nvml", GPULINK_GAP_CAUSE_UNSUPPORTED,
			       "only %llu of %llu %s links are read", limit, count,
			       gl_link_type_name(links->type));

	while (links->count < min(count, limit)) {
		struct nvml_link *items =
			gl_array_grow(links->items, links->count, &links->room, sizeof(*items));

		if (!items) {
			nvml_explain(&gpu->gap, "link count", NV_ERROR_MEMORY);
			return;
		}
		links->items = items;
		items[links->count].peer_port = GL_NO_INDEX;
		blank_link(&items[links->count++]);
	}
}

/* For drivers that give no count. Nothing promises that link numbers have no holes. */
static u32 find_last_nvlink(struct nvml_gpu *gpu)
{
	for (u32 number = 0; number < NVML_MAX_NVLINKS; number++) {
		u32 active, result = nvml_call(DeviceGetNvLinkState, gpu->handle, number, &active);

		if (result == NV_SUCCESS)
			grow(gpu, &gpu->nvlinks, number + 1, NVML_MAX_NVLINKS);
		else if (!nvml_unsupported(result))
			return result;
	}
	return NV_SUCCESS;
}

void nvml_count_links(struct nvml_gpu *gpu)
{
	u64 nvlinks, c2c_links;

	nvml_batch_add(gpu, NV_FI_DEV_NVLINK_LINK_COUNT, 0);
	nvml_batch_add(gpu, NV_FI_DEV_C2C_LINK_COUNT, 0);
	nvml_batch_run(gpu);
	if (nvml_check(gpu, "link count", nvml_batch_take(gpu, &nvlinks)))
		grow(gpu, &gpu->nvlinks, nvlinks, NVML_MAX_NVLINKS);
	if (nvml_check(gpu, "C2C link count", nvml_batch_take(gpu, &c2c_links)))
		grow(gpu, &gpu->c2c_links, c2c_links, NVML_MAX_C2C_LINKS);

	gpu->counted |= nvlinks != GL_ABSENT;
	if (!gpu->counted)
		gpu->counted = nvml_check(gpu, "link count", find_last_nvlink(gpu));
}

/* Also decodes the C2C status and the result of DeviceGetNvLinkState, which have no sleep state. */
static u32 decode_state(u64 value, bool may_sleep)
{
	if (value == NV_NVLINK_STATE_INACTIVE)
		return GPULINK_LINK_STATE_DOWN;
	if (value == NV_NVLINK_STATE_ACTIVE)
		return GPULINK_LINK_STATE_UP;
	if (value == NV_NVLINK_STATE_SLEEP && may_sleep)
		return GPULINK_LINK_STATE_SLEEP;
	return GPULINK_LINK_STATE_UNKNOWN;
}

_Static_assert(NV_FEATURE_DISABLED == NV_NVLINK_STATE_INACTIVE &&
		       NV_FEATURE_ENABLED == NV_NVLINK_STATE_ACTIVE,
	       "decode_state() takes both");

static u32 take_state(struct nvml_gpu *gpu, u32 type, u32 number, u32 *ret_state)
{
	bool may_sleep = type == GPULINK_LINK_TYPE_NVLINK;
	u32 active = 0;
	u64 value;
	u32 result = nvml_batch_take(gpu, &value);

	/* Fall back only if the field is unsupported: the old call may report sleep as down. */
	if (nvml_unsupported(result) && type == GPULINK_LINK_TYPE_NVLINK) {
		result = nvml_call(DeviceGetNvLinkState, gpu->handle, number, &active);
		value = active;
		may_sleep = false;
	}

	*ret_state = GPULINK_LINK_STATE_UNKNOWN;
	if (!nvml_check(gpu, "link state", result))
		return result;
	*ret_state = decode_state(value, may_sleep);
	if (*ret_state == GPULINK_LINK_STATE_UNKNOWN)
		gl_gap_explain(&gpu->gap, "nvml", GPULINK_GAP_CAUSE_UNSUPPORTED,
			       "link state: the value %llu is unknown", value);
	return NV_SUCCESS;
}

static bool take_states(struct nvml_gpu *gpu, struct nvml_links *links)
{
	bool changed = false;

	for (u32 number = 0; number < links->count; number++) {
		struct nvml_link *link = &links->items[number];
		u32 state, result = take_state(gpu, links->type, number, &state);

		link->state_unsupported = nvml_unsupported(result);
		link->came_up = gl_state_works(state) && !gl_state_works(link->state);
		link->seen_up |= link->came_up;
		link->peer_read &= !link->came_up;
		changed |= state != link->state;
		link->state = state;
	}
	return changed;
}

bool nvml_read_states(struct nvml_gpu *gpu)
{
	bool changed;

	for (u32 number = 0; number < gpu->nvlinks.count; number++)
		nvml_batch_add(gpu, NV_FI_DEV_NVLINK_GET_STATE, number);
	for (u32 number = 0; number < gpu->c2c_links.count; number++)
		nvml_batch_add(gpu, NV_FI_DEV_C2C_LINK_GET_STATUS, number);
	nvml_batch_run(gpu);

	changed = take_states(gpu, &gpu->nvlinks);
	return take_states(gpu, &gpu->c2c_links) || changed;
}
