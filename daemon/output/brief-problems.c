// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/clock.h"
#include "output/brief-problems.h"

/* Long enough for a few scrapes at the longest interval that the shipped alert rules support. */
#define REPAIRED_KEPT_USEC (300 * USEC_PER_SEC)
/* A problem open for longer is not kept: the alert rules forget it while a node is in repair. */
#define BRIEF_USEC HOUR_USEC

static struct event *find_open(const struct brief_problems *brief, u64 sequence)
{
	struct event *problem;

	return vec_find(problem, &brief->open, problem->sequence == sequence);
}

static void forget(struct brief_problems *brief, struct repaired_problem *repaired)
{
	vec_remove(&brief->repaired, repaired);
	event_unref(repaired->problem);
	free(repaired);
}

static void add_repaired(struct brief_problems *brief, struct event *problem, u64 usec)
{
	struct repaired_problem *repaired;

	vec_for_each(repaired, &brief->repaired) {
		if (repaired->problem->kind != problem->kind ||
		    !gl_streq(repaired->problem->subject, problem->subject))
			continue;
		if (repaired->problem->sequence > problem->sequence)
			return;
		forget(brief, repaired);
		break;
	}
	repaired = new0(struct repaired_problem);
	*repaired = (struct repaired_problem){ event_ref(problem), usec };
	vec_append(&brief->repaired, repaired);
}

void brief_problems_take(struct brief_problems *brief, struct event *event)
{
	struct event *closed = find_open(brief, event->closes);

	if (event_severity(event) == HEALTH_CRITICAL && !event->silenced &&
	    !find_open(brief, event->sequence))
		vec_append(&brief->open, event_ref(event));
	if (!closed)
		return;
	/* A closing event with a reason means accepted, acknowledged or withdrawn: not repaired. */
	if (!event->reason[0] && event->usec < closed->usec + BRIEF_USEC)
		add_repaired(brief, closed, event->usec);
	vec_remove(&brief->open, closed);
	event_unref(closed);
}

void brief_problems_expire(struct brief_problems *brief, u64 now_usec)
{
	for (unsigned int i = brief->repaired.count; i--;) {
		struct repaired_problem *repaired = brief->repaired.items[i];

		/* Use the absolute difference, since the clock may be set back. */
		if ((u64)llabs((s64)(now_usec - repaired->usec)) > REPAIRED_KEPT_USEC)
			forget(brief, repaired);
	}
}

void brief_problems_release(struct brief_problems *brief)
{
	while (brief->repaired.count)
		forget(brief, brief->repaired.items[0]);
	vec_release(&brief->repaired);
	events_release(&brief->open);
}
