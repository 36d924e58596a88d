// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "judge/excuse.h"
#include "model/identity.h"
#include "judge/judge.h"
#include "model/silence.h"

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
	if (!node->listed)
		judge_unlisted(node);
	if (!node->listed || judge_must_wait(node))
		return false;
	node->incident = 0;
	silences_expire(node);

	judge_identity(node);
	judge_announced_states(node);

	expect_profile(node);
	expect_nics(node);
	observe_devices(node);
	observe_cables(node);
	judge_routes(node);
	expect_parts(node);
	weigh_links(node);
	weigh_devices(node);

	judge_devices(node);
	judge_announced_roots(node);
	judge_drivers(node);
	judge_quotas(node);
	judge_links(node);
	judge_isolation(node);
	judge_link_events(node);
	judge_announcements(node);
	judge_paths(node);
	judge_degradation(node);
	judge_errors(node);
	judge_fabric(node);
	judge_link_health(node);
	acceptances_expire(node);
	judge_fingerprint(node);
	judge_whole_board(node);
	judge_health(node);

	node->news = false;
	node->record.watched_until_ns = node->time.now_ns;
	return true;
}
