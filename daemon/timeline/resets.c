// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A reset shows in the kernel log, in the readers' reports, or in both. It gets one note. */
#include "base/clock.h"
#include "timeline/private.h"
#include "judge/excuse.h"

/* A reset whose end is not seen is taken to be over after this long. */
#define MAX_RESET_NS (3 * MINUTE_NS)
/* The readers may show the end of a reset this long after the log. */
#define ECHO_NS (30 * NSEC_PER_SEC)

struct reset_watch {
	u64 instance; /* of the reader that has seen the driver finish starting */
	s64 wanted_ns;
	bool resetting;
};

static DEFINE_STATE(reset_watch, device)

static json_object *last_sign(const struct timeline *timeline, const struct device *device)
{
	return json_object_object_get(facts_section(timeline->facts, "resets"), device->record.id);
}

static void store_sign(const struct timeline *timeline, const struct device *device, s64 at_ns,
		       bool ended)
{
	json_object *sign =
		json_add(facts_section(timeline->facts, "resets"), device->record.id, json_new());

	json_add(sign, "at_ns", json_object_new_int64(at_ns));
	json_add_number(sign, "ended", ended);
}

static void note_reset(const struct timeline *timeline, const struct device *device, s64 age_ns,
		       bool ended, enum timing timing)
{
	change_add(timeline, device,
		   &(struct change){ "reset", ended ? "ended" : "begun", .head = "A reset of ",
				     .tail = ended ? " ended" : " began", .timing = timing,
				     .age_ns = age_ns });
}

void timeline_take_reset(const struct timeline *timeline, const struct device *device, s64 age_ns,
			 bool ended)
{
	json_object *last = last_sign(timeline, device);
	s64 at_ns = timeline->node->time.now_ns - age_ns;
	s64 gap_ns = at_ns - facts_number(last, "at_ns");
	bool known;

	if (facts_number(last, "ended"))
		known = gap_ns < (ended ? ECHO_NS : NSEC_PER_SEC);
	else
		known = last && (ended || gap_ns < MAX_RESET_NS);
	if (!known)
		note_reset(timeline, device, age_ns, ended, WATCHED);
	store_sign(timeline, device, at_ns, ended);
}

/* A driver that is starting refuses reads too. A released GPU shows a reset only on the bus. */
static bool is_resetting(const struct node *node, const struct device *device)
{
	const struct feed *feed = device_vendor_feed(device);
	struct reset_watch *watch = reset_watch(device);

	if (device->present && device->silent_since_ns && device_is_released(node, device))
		return true;
	if (!feed || !feed->report.sampled_ns)
		return false;
	if (feed->report.info.flags & GPULINK_REPORT_FLAGS_RESETTING)
		return watch->instance == feed->report.info.instance;
	watch->instance = feed->report.info.instance;
	return false;
}

/* A driver asks for a reset until it has happened, which it may do during a release. */
static void note_unseen_reset(const struct timeline *timeline, const struct device *device,
			      s64 wanted_ns)
{
	if (facts_number(last_sign(timeline, device), "at_ns") > max(wanted_ns - ECHO_NS, 0LL))
		return;
	note_reset(timeline, device, 0, true,
		   timeline->node->time.now_ns - wanted_ns > ECHO_NS ? UNWATCHED : WATCHED);
	store_sign(timeline, device, timeline->node->time.now_ns, true);
}

static void follow_device(const struct timeline *timeline, const struct device *device)
{
	struct reset_watch *watch = reset_watch(device);
	bool resetting = is_resetting(timeline->node, device);

	if (resetting != watch->resetting)
		timeline_take_reset(timeline, device, 0, !resetting);
	watch->resetting = resetting;

	if (watch->wanted_ns && !device->record.reset_wanted_ns)
		note_unseen_reset(timeline, device, watch->wanted_ns);
	watch->wanted_ns = device->record.reset_wanted_ns;
}

void timeline_follow_resets(const struct timeline *timeline)
{
	json_object *resets = facts_section(timeline->facts, "resets");
	const struct device *device;

	json_object_object_foreach(resets, id, last)
		if (!node_find_device(timeline->node, id))
			json_object_object_del(resets, id);
	vec_for_each(device, &timeline->node->devices)
		if (!timeline_ignores(device))
			follow_device(timeline, device);
}
