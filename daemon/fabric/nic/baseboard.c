// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Accelerators such as Gaudi are joined by network ports of their own, which name no peer. */
#include "fabric/nic/nic.h"
#include "judge/expectation-witnesses.h"

static unsigned int count_ports(const struct device *device)
{
	const struct link *link;

	return vec_count(link, &device->links, link_is_nic_port(link));
}

static bool has_worked(const struct device *device, const char *port)
{
	const struct link *link = device_find_link(device, port);

	return link && link->record.witnesses & WITNESS_HISTORY;
}

/* With only a part of the baseboard, as in a guest, the ports to the rest are rightly down. */
static void expect_in_group(const struct vec *group)
{
	const struct device *device, *other;
	struct link *link;

	if (group->count != GPUS_PER_BASEBOARD)
		return;
	vec_for_each(device, group) {
		if (count_ports(device) < GPUS_PER_BASEBOARD - 1)
			continue;
		vec_for_each(link, &device->links)
			if (link_is_nic_port(link) && !(link->record.witnesses & WITNESS_HISTORY) &&
			    vec_count(other, group, has_worked(other, link->record.name)) >=
				    clear_majority(group->count))
				link_vouch(link, WITNESS_SIBLINGS);
	}
}

void nic_expect_baseboard_ports(struct node *node, const struct vec *groups)
{
	const struct vec *group;

	vec_for_each(group, groups)
		expect_in_group(group);
}
