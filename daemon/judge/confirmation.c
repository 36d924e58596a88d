// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * While a reader is confirming a drop, the model is only partly up to date: the first link of a GPU
 * that is losing them all would get its own event. The judge therefore waits, unless announcements
 * explain every suspected drop.
 *
 * A lost switch shows only on the bus, and the bus and the links are read by different processes.
 * The judge therefore also waits for a sample of the switch at the end of a dropped link.
 */
#include "judge/judge.h"

/* An announcement confirms only what is seen right after it. */
#define CONFIRM_WINDOW_NS NSEC_PER_SEC

static bool is_suspect(const struct link *link)
{
	return link->seen.flags & GPULINK_LINK_FLAGS_SUSPECT;
}

static bool can_confirm(const struct node *node, const struct announcement_entry *entry)
{
	return meaning_of(entry) >= MEANS_HINT && !entry->retired &&
	       node->time.now_ns - entry->logged_ns < CONFIRM_WINDOW_NS;
}

static bool explains_drop(const struct announcement_entry *entry, struct target target,
			  const struct link *link)
{
	const struct link *far = link_far_gpu_end(link);

	if (target.link && (target.link == link || target.link == link->far))
		return true;
	if (!target.device || (target.device != link->device && target.device != link->peer))
		return false;
	/* Unless the far end has dropped too, the message may be about another port. */
	return meaning_of(entry) == MEANS_LOST || !far || is_suspect(far);
}

/* Whether @link's drop, or with NULL the loss of @device, has been announced. */
static bool is_announced(const struct node *node, const struct device *device,
			 const struct link *link)
{
	const struct announcement_entry *entry;

	vec_for_each(entry, &node->announcements.recent) {
		struct target target;

		if (!can_confirm(node, entry))
			continue;
		target = announcement_target(node, &entry->decoded);
		if (link ? explains_drop(entry, target, link) :
			   target.device == device && meaning_of(entry) == MEANS_LOST)
			return true;
	}
	return false;
}

static bool suspected_faults_are_announced(const struct node *node, const struct device *device)
{
	const struct link *link;
	bool any = false;

	vec_for_each(link, &device->links) {
		if (is_suspect(link) && !is_announced(node, device, link))
			return false;
		any |= is_suspect(link);
	}
	return any || is_announced(node, device, NULL);
}

/* The time of the link's drop if it has not been judged yet, or else 0. */
static s64 new_drop_ns(const struct node *node, const struct link *link)
{
	s64 down_ns = (s64)link->seen.last_down_ns;

	if (link->health == LINK_FAILED)
		return 0;
	if (is_suspect(link))
		return node->settling_since_ns ?: node->time.now_ns;
	if (gl_state_broken(link->seen.state) && node->time.now_ns - down_ns < MAX_SETTLING_NS)
		return down_ns;
	return 0;
}

static bool request_switch_samples(struct node *node)
{
	const struct link *link;
	struct device *device;
	bool wanted = false;

	vec_for_each(device, &node->devices)
		device->sample_wanted_ns = 0;
	node_for_each_link(link, node) {
		s64 drop_ns = new_drop_ns(node, link);
		struct device *peer = link->peer;

		if (!drop_ns || !peer || !device_traits(peer)->passive ||
		    !feed_is_fresh(node, &peer->feeds[GPULINK_READER_PCIE]) ||
		    (s64)peer->feeds[GPULINK_READER_PCIE].report.sampled_ns >= drop_ns)
			continue;
		peer->sample_wanted_ns = max(peer->sample_wanted_ns, drop_ns);
		wanted = true;
	}
	return wanted;
}

bool judge_must_wait(struct node *node)
{
	bool settling = request_switch_samples(node);
	bool announced = node->recognised && !settling;
	struct device *device;

	vec_for_each(device, &node->devices) {
		if (!(device->info.flags & GPULINK_REPORT_FLAGS_SETTLING))
			continue;
		settling = true;
		announced = announced && suspected_faults_are_announced(node, device);
	}
	vec_for_each(device, &node->devices)
		device->drops_announced = settling && announced;

	if (!settling)
		node->settling_since_ns = 0;
	else if (!node->settling_since_ns)
		node->settling_since_ns = node->time.now_ns;
	return settling && !announced &&
	       node->time.now_ns - node->settling_since_ns < MAX_SETTLING_NS;
}
