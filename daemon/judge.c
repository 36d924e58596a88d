// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "judge.h"

/*
 * While any reader is making sure of a drop, the picture is half old and half
 * new: the first link of a GPU that is losing them all would get its own event.
 */
static bool must_wait(struct node *node)
{
	const struct device *device;
	bool settling = false;

	vec_for_each(device, &node->devices)
		settling |= !!(device->info.flags & GPULINK_REPORT_FLAGS_SETTLING);

	if (!settling)
		node->settling_since_ns = 0;
	else if (!node->settling_since_ns)
		node->settling_since_ns = node->time.now_ns;
	return settling && node->time.now_ns - node->settling_since_ns < MAX_SETTLING_NS;
}

static enum health health_from_link(const struct link *link)
{
	switch (link->health) {
	case LINK_OK:
	case LINK_UNUSED:
		return HEALTH_OK;
	case LINK_FAILED:
		return HEALTH_CRITICAL;
	default:
		return HEALTH_UNKNOWN;
	}
}

static bool is_unseen(const struct node *node, const struct device *device)
{
	/* A switch's ports are seen from the GPUs, whoever drives it. */
	if (device->record.kind == GPULINK_KIND_SWITCH ||
	    device->state == GPULINK_DEVICE_STATE_RELEASED)
		return false;
	if (device->state == GPULINK_DEVICE_STATE_UNBOUND)
		return device_unbound_too_long(node, device);
	if (device->state == GPULINK_DEVICE_STATE_UNKNOWN || device->joining ||
	    device->info.flags & GPULINK_REPORT_FLAGS_BLIND)
		return true;

	for (unsigned int reader = 0; reader <= GL_READER_MAX; reader++)
		if (device->feeds[reader].exists && !feed_is_fresh(node, &device->feeds[reader]))
			return true;
	return false;
}

static void judge_health(struct node *node)
{
	struct device *device;
	const struct link *link;

	node->health = problems_health(node, NULL);
	vec_for_each(device, &node->devices) {
		device->health = problems_health(node, device->record.id);
		if (is_unseen(node, device))
			device->health = max(device->health, (enum health)HEALTH_UNKNOWN);

		vec_for_each(link, &device->links) {
			/* Its neighbours are not to blame for a GPU that is gone. */
			if (link->peer && (link->peer->isolated ||
					   link->peer->state == GPULINK_DEVICE_STATE_LOST))
				continue;
			device->health = max(device->health, health_from_link(link));
		}
		node->health = max(node->health, device->health);
	}
}

bool judge(struct node *node)
{
	if (!node->listed || must_wait(node))
		return false;
	node->news = false;
	node->incident = 0;

	judge_devices(node);
	judge_routes(node);
	judge_links(node);
	judge_isolation(node);
	judge_link_events(node);
	judge_paths(node);
	judge_fabric(node);
	judge_health(node);
	node->record.watched_until_ns = node->time.now_ns;
	return true;
}
