// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "coverage.h"
#include "gap-log.h"

/* @sources are the gaps that explain why the aspect is missing. */
static const struct aspect_info {
	const char *name;
	const char *sources;
} aspects[ASPECTS] = {
	[ASPECT_PRESENCE] = { "presence", " pci " },
	[ASPECT_PCIE_LINKS] = { "pcie_links", " pci pcie_link " },
	[ASPECT_PCIE_ERRORS] = { "pcie_errors", " pci aer " },
	[ASPECT_TOPOLOGY] = { "topology",
			      " kfd xgmi_hive_id xgmi_hive_info xgmi_port_num xgmi_num_hops xgmi_num_links nvml " },
	[ASPECT_LINK_STATE] = { "link_state", " gpu_metrics nvml " },
	[ASPECT_LINK_TRAFFIC] = { "link_traffic", " gpu_metrics nvml " },
	[ASPECT_LINK_ERRORS] = { "link_errors", " ras nvml " },
};

const char *aspect_name(enum aspect aspect)
{
	return aspects[aspect].name;
}

enum aspect device_aspects(const struct device *device)
{
	if (!device->record.on_bus)
		return 0;
	return device->record.kind == GPULINK_KIND_GPU ? ASPECTS : ASPECT_TOPOLOGY;
}

static bool link_shows(const struct gl_link *link, enum aspect aspect)
{
	switch (aspect) {
	case ASPECT_PCIE_LINKS:
		return link->width;
	case ASPECT_PCIE_ERRORS:
		return link->counters[GL_COUNTER(AER_CORRECTABLE)] != GL_ABSENT;
	case ASPECT_TOPOLOGY:
		return link->peer_device[0];
	case ASPECT_LINK_STATE:
		return link->state != GPULINK_LINK_STATE_UNKNOWN;
	case ASPECT_LINK_TRAFFIC:
		return link->counters[GL_COUNTER(TRANSMIT_BYTES)] != GL_ABSENT;
	case ASPECT_LINK_ERRORS:
		return link->counters[GL_COUNTER(RECOVERIES)] != GL_ABSENT ||
		       link->counters[GL_COUNTER(REPLAYS)] != GL_ABSENT;
	default:
		return false;
	}
}

static bool report_shows(const struct gl_report *report, enum aspect aspect)
{
	const struct gl_link *link;

	gl_for_each_link(link, report)
		if (link_shows(link, aspect))
			return true;
	return (aspect == ASPECT_PRESENCE && report->info.state) ||
	       (aspect == ASPECT_TOPOLOGY && report->n_routes) ||
	       (aspect == ASPECT_LINK_ERRORS &&
		report->counters[GL_COUNTER(XGMI_UNCORRECTABLE)] != GL_ABSENT);
}

static const struct gl_gap *find_gap(const struct gl_report *report, enum aspect aspect)
{
	for (unsigned int i = 0; i < report->n_gaps; i++) {
		_cleanup_(freep) char *word = format_string(" %s ", report->gaps[i].source);

		if (strstr(aspects[aspect].sources, word))
			return &report->gaps[i];
	}
	return NULL;
}

static __printf(2, 3) struct coverage verdict(const char *status, const char *format, ...)
{
	struct coverage coverage = { .status = status };
	va_list args;

	va_start(args, format);
	vsnprintf(coverage.detail, sizeof(coverage.detail), format, args);
	va_end(args);
	return coverage;
}

static struct coverage from_gap(const struct gl_gap *gap)
{
	_cleanup_(freep) char *text = gap_text(gap);
	const char *status = gap->cause == GPULINK_GAP_CAUSE_DENIED ? "denied" : "stale";

	return verdict(gap->cause == GPULINK_GAP_CAUSE_UNSUPPORTED ? "unsupported" : status,
		       "%s: %s", gap->source, text);
}

struct coverage coverage_of(const struct node *node, const struct device *device,
			    enum aspect aspect)
{
	const struct feed *feed = aspect < ASPECT_TOPOLOGY ? &device->feeds[GPULINK_READER_PCIE] :
							     device_vendor_feed(device);
	bool away = device->state > GPULINK_DEVICE_STATE_ACTIVE;
	const struct gl_gap *gap;
	bool shown;

	if (aspect == ASPECT_PRESENCE && !feed->exists)
		return (struct coverage){ .status = "observed" };
	if (!feed || !feed->exists)
		return away ? verdict("stale", "the device is %s", device_state_name(device)) :
			      verdict("unsupported", "there is no reader for the driver %s",
				      device->info.driver);
	if (!feed_is_fresh(node, feed))
		return verdict("stale", feed->report.info.flags & GPULINK_REPORT_FLAGS_STALLED ?
						"a read hangs" :
						"the reader has not reported");

	gap = find_gap(&feed->report, aspect);
	shown = report_shows(&feed->report, aspect);
	/* A topology with a hole in it is not observed; one refused NVML field spoils no other. */
	if (gap && (!shown || (aspect == ASPECT_TOPOLOGY &&
			       feed->report.info.reader == GPULINK_READER_AMDGPU)))
		return from_gap(gap);
	if (shown)
		return (struct coverage){ .status = "observed" };
	return away ? verdict("stale", "the device is %s", device_state_name(device)) :
		      verdict("unsupported", "the hardware or its driver does not provide it");
}
