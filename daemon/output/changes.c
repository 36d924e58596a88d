// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/names.h>

#include "cost/bandwidth.h"
#include "judge/compare.h"
#include "output/changes.h"

static struct change *add_change(struct vec *changes, const char *subject, const char *what,
				 u64 baseline, u64 now)
{
	struct change *change = new0(struct change);

	*change = (struct change){ subject, what, .baseline = baseline, .now = now };
	vec_append(changes, change);
	return change;
}

static void add_state(struct vec *changes, const char *subject, const char *baseline,
		      const char *now)
{
	struct change *change = add_change(changes, subject, "state", 0, 0);

	change->baseline_name = baseline;
	change->now_name = now;
}

static void add_link_changes(struct vec *changes, const struct link *link)
{
	const struct link_rate *due = &link->baseline;
	const struct gl_link *seen = &link->seen;
	bool degraded = link->health == LINK_DEGRADED;

	if (link->health == LINK_FAILED || link->health == LINK_TRAINING ||
	    (degraded && link->state == GPULINK_LINK_STATE_DOWN))
		add_state(changes, link->id, "up",
			  link->state ? gl_link_state_name(link->state) : "missing");
	if (!link_has_rate(link))
		return;
	if (figure_has_fallen(seen->width, due->width))
		add_change(changes, link->id, "width", due->width, seen->width);
	else if (!link_traits(link)->uplink &&
		 bandwidth_has_fallen(seen->bandwidth, due->bandwidth))
		add_change(changes, link->id, "bandwidth", due->bandwidth, seen->bandwidth);
	/* An idle GPU slows its PCIe link on purpose, so the judge decides whether that counts. */
	else if (link_traits(link)->uplink && degraded &&
		 figure_has_fallen(seen->speed, due->speed))
		add_change(changes, link->id, "speed", due->speed, seen->speed);
}

static void add_path_changes(struct vec *changes, const struct path *path)
{
	const struct gl_link_traits *traits = gl_link_traits(path->current.type);
	const struct figure *capacity = &path_bandwidth(path)->capacity;
	u64 now = capacity->bytes[NOW][RATE_SIGNALLING];
	u64 due = capacity->bytes[AT_BASELINE][RATE_SIGNALLING];
	u32 weight = path->current.weight, baseline = path_baseline_weight(path);
	bool fewer_links = path->current.links < path->record.links;

	/* Links that MIG has switched off leave a path's baseline bandwidth, but not its count. */
	if (traits->joins_gpus && !traits->forwards && !path->current.links && due && now >= due)
		return;
	if (fewer_links)
		add_change(changes, path->id, "links", path->record.links, path->current.links);
	/* The weight is 0 if there is no route. Over PCIe it is only the driver's guess. */
	if (baseline && !traits->uplink && (!weight || weight > baseline))
		add_change(changes, path->id, "weight", baseline, weight);
	if (!fewer_links && bandwidth_is_below(now, due))
		add_change(changes, path->id, "bandwidth", due, now);
}

void list_baseline_changes(const struct node *node, struct vec *changes)
{
	const struct device *device;
	const struct link *link;
	const struct path *path;

	vec_for_each(device, &node->devices)
		if (device->state == GPULINK_DEVICE_STATE_LOST && !device_is_outside_fabric(device))
			add_state(changes, device->record.id, "present", "lost");
	node_for_each_link(link, node)
		add_link_changes(changes, link);
	vec_for_each(path, &node->paths)
		add_path_changes(changes, path);
}
