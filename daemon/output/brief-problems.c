// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "output/brief-problems.h"
#include "base/clock.h"
#include "base/json-util.h"

/* A few scrapes at the longest interval that the shipped rules suit */
#define MENDED_KEPT_USEC (300 * USEC_PER_SEC)
/* The rules forget what they have seen, as when a node is away for repair. */
#define BRIEF_USEC HOUR_USEC

static struct event *find_open(const struct brief_problems *brief, u64 sequence)
{
	struct event *problem;

	vec_for_each(problem, &brief->open)
		if (problem->sequence == sequence)
			return problem;
	return NULL;
}

static void forget(struct brief_problems *brief, struct mended *mended)
{
	vec_remove(&brief->mended, mended);
	event_unref(mended->problem);
	free(mended);
}

static void add_mended(struct brief_problems *brief, struct event *problem, u64 usec)
{
	struct mended *mended;

	vec_for_each(mended, &brief->mended) {
		if (mended->problem->kind != problem->kind ||
		    !gl_streq(mended->problem->subject, problem->subject))
			continue;
		if (mended->problem->sequence > problem->sequence)
			return;
		forget(brief, mended);
		break;
	}
	mended = new0(struct mended);
	*mended = (struct mended){ event_ref(problem), usec };
	vec_append(&brief->mended, mended);
}

void brief_problems_take(struct brief_problems *brief, struct event *event)
{
	struct event *closed = find_open(brief, event->closes);

	if (event_severity(event) == HEALTH_CRITICAL && !event->silenced &&
	    !find_open(brief, event->sequence))
		vec_append(&brief->open, event_ref(event));
	if (!closed)
		return;
	/* With a reason it was accepted, acknowledged or withdrawn. */
	if (!event->reason[0] && event->usec < closed->usec + BRIEF_USEC)
		add_mended(brief, closed, event->usec);
	vec_remove(&brief->open, closed);
	event_unref(closed);
}

void brief_problems_expire(struct brief_problems *brief, u64 now_usec)
{
	for (unsigned int i = brief->mended.count; i--;) {
		struct mended *mended = brief->mended.items[i];

		/* Either way, since the clock may be set back. */
		if ((u64)llabs((s64)(now_usec - mended->usec)) > MENDED_KEPT_USEC)
			forget(brief, mended);
	}
}

void brief_problems_release(struct brief_problems *brief)
{
	while (brief->mended.count)
		forget(brief, brief->mended.items[0]);
	vec_release(&brief->mended);
	events_release(&brief->open);
}
