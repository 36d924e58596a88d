// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/clock-step.h"

struct step {
	s64 usec, now_usec;
};

/* A timestamp from an earlier boot may have been correct, so never shift it into the future. */
static void shift_timestamp(u64 *usec, struct step step)
{
	if (*usec)
		*usec = max(min((s64)*usec + step.usec, step.now_usec), 1LL);
}

static void shift_rates(struct counters *counters, struct step step)
{
	shift_timestamp(&counters->rates.updated_usec, step);
	shift_timestamp(&counters->rates.exceeded_usec, step);
}

void node_follow_clock_step(struct node *node, s64 boottime_ns, s64 realtime_ns)
{
	struct step step = { .now_usec = realtime_ns / NSEC_PER_USEC };
	struct silence_record *silence;
	struct device *device;
	struct link *link;

	step.usec = step.now_usec - (s64)node_wall_usec(node, boottime_ns);
	if (!node->time.wall_usec || llabs(step.usec) < MIN_CLOCK_STEP_USEC)
		return;

	vec_for_each(device, &node->devices)
		shift_rates(&device->counters, step);
	node_for_each_link(link, node) {
		shift_rates(&link->counters, step);
		shift_timestamp(&link->record.flapped_usec, step);
	}
	/* Never extend a silence from an earlier boot: the step may only correct the clock. */
	vec_for_each(silence, &node->silences)
		if (silence->until_ns || step.usec < 0)
			silence->until_usec = max((s64)silence->until_usec + step.usec, 0LL);
	node->first_timed = 0;
	node->rewrite = true;
	node->save_soon = true;
}
