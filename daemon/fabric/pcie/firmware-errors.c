// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The kernel counts an error that the firmware reports only if the record holds the AER registers.
 * Otherwise the log is its only trace. The log does not always show which kind a record is, so
 * records are counted for as long as the kernel's own count stays at zero.
 */
#include "fabric/pcie/pcie.h"

/* By then the kernel's count has been read, and has reached the daemon. */
#define SETTLE_NS (3 * NSEC_PER_SEC)

static bool kernel_count_is_current(const struct node *node, const struct link *link)
{
	const struct device *device = link->device;

	return link->seen.state == GPULINK_LINK_STATE_UP &&
	       !(device->info.flags & GPULINK_REPORT_FLAGS_RESETTING) &&
	       feed_is_fresh(node, &device->feeds[link->record.reader]);
}

static void count_on_link(struct link *link, const struct announcement *error, u64 count)
{
	static const unsigned int counters[AER_SEVERITIES][2] = {
		[AER_NONFATAL] = { GL_COUNTER(AER_NONFATAL), GL_COUNTER(PEER_AER_NONFATAL) },
		[AER_FATAL] = { GL_COUNTER(AER_FATAL), GL_COUNTER(PEER_AER_FATAL) },
		[AER_CORRECTABLE] = { GL_COUNTER(AER_CORRECTABLE),
				      GL_COUNTER(PEER_AER_CORRECTABLE) },
	};
	unsigned int counter = counters[error->code][!gl_streq(link->seen.port, error->address)];
	u64 raw = link->seen.counters[counter];

	if (!raw || raw == GL_ABSENT)
		counters_add(&link->counters, counter, count);
}

void pcie_count_firmware_errors(struct node *node)
{
	struct announcement_entry *entry;
	struct link *link;

	vec_for_each(entry, &node->announcements.recent) {
		if (entry->decoded.topic != &firmware_topic || entry->counted == entry->count)
			continue;
		entry->uncounted_since_ns = entry->uncounted_since_ns ?: node->time.now_ns;
		/* Errors from before the start may have been spread over months. */
		if (!entry->backlog && node->time.now_ns - entry->uncounted_since_ns < SETTLE_NS)
			continue;

		node_for_each_link(link, node)
			if (!entry->backlog && link_traits(link)->uplink &&
			    link_has_port(link, entry->decoded.address) &&
			    kernel_count_is_current(node, link))
				count_on_link(link, &entry->decoded, entry->count - entry->counted);
		entry->counted = entry->count;
		entry->uncounted_since_ns = 0;
	}
}
