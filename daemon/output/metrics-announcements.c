// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "output/metrics-output.h"
#include "output/metrics.h"

#define VENDOR_AMD 0x1002
#define VENDOR_NVIDIA 0x10de

static bool can_be_about(enum topic topic, const struct device *device)
{
	switch (topic) {
	case TOPIC_XID:
	case TOPIC_SXID:
		return device->record.vendor == VENDOR_NVIDIA;
	case TOPIC_AMDGPU:
		return device->record.vendor == VENDOR_AMD;
	case TOPIC_CXL:
		return device->record.kind == GPULINK_KIND_CXL;
	default:
		return device->record.on_bus;
	}
}

static bool has_count(const struct announcements *announcements, const char *id, enum topic topic)
{
	const struct tally *tally;

	vec_for_each(tally, &announcements->tallies)
		if (gl_streq(tally->device, id))
			return tally->counts[topic];
	return false;
}

/* increase() misses the count with which a series appears. */
static void put_zeros(struct output *out, const struct node *node)
{
	const struct device *device;

	vec_for_each(device, &node->devices)
		for (enum topic topic = 0; topic < TOPICS; topic++)
			if (can_be_about(topic, device) &&
			    !has_count(&node->announcements, device->record.id, topic))
				series(out,
				       LABELS(DEVICE_LABELS(device), "topic", topic_name(topic)),
				       0);
}

void metrics_put_announcements(struct output *out, const struct node *node)
{
	const struct announcements *announcements = &node->announcements;
	const struct tally *tally;

	family(out, "announcements_total", "counter",
	       "Messages of the kernel and the drivers that concern a device's links.");
	vec_for_each(tally, &announcements->tallies)
		for (enum topic topic = 0; topic < TOPICS; topic++)
			series(out, LABELS("device", tally->device, "topic", topic_name(topic)),
			       tally->counts[topic] ?: GL_ABSENT);
	put_zeros(out, node);

	family(out, "announcements_dropped_total", "counter",
	       "Records, of any subject, that a source lost before they were read.");
	for (enum announcer announcer = 0; announcer < ANNOUNCERS; announcer++)
		series(out, LABELS("source", announcer_name(announcer)),
		       announcements->dropped[announcer]);

	family(out, "announcement_coverage", "gauge",
	       "Whether the kernel log and each tracepoint is observed.");
	for (unsigned int i = 0; i < CHANNELS; i++)
		series(out,
		       LABELS("source", channel_name(i), "status",
			      announcements->channels[i].status),
		       1);
}
