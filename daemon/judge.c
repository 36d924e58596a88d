// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "identity.h"
#include "judge.h"
#include "silence.h"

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

void judge_forget_device(struct node *node, struct device *device, const char *why)
{
	problems_close(node, problem_involves, device->record.id, why);
	shelve_board(node, device);
	node_forget_device(node, device);
}

static struct device *find_superseded(const struct node *node)
{
	struct device *device;

	vec_for_each(device, &node->devices)
		if (device->superseded)
			return device;
	return NULL;
}

static void judge_identity(struct node *node)
{
	struct device *device;

	if (!node->recognised)
		recognise_machine(node);
	while ((device = find_superseded(node)))
		judge_forget_device(node, device, "The board has moved to another address");
}

bool judge(struct node *node)
{
	if (!node->listed || must_wait(node))
		return false;
	node->incident = 0;
	silences_expire(node);

	judge_identity(node);
	judge_devices(node);
	judge_routes(node);
	judge_expectation(node);
	judge_links(node);
	judge_isolation(node);
	judge_link_events(node);
	judge_paths(node);
	judge_degradation(node);
	judge_errors(node);
	judge_fabric(node);
	judge_link_health(node);
	judge_fingerprint(node);
	judge_whole_board(node);
	judge_health(node);

	node->news = false;
	node->record.watched_until_ns = node->time.now_ns;
	return true;
}
