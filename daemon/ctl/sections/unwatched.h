/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The gaps in gpulink's watch, as ListUnwatched() and Explain() give them. */
#pragma once

#include "ctl/client/view.h"

/* A gap is of the whole node, or else of one device. */
static inline bool gap_is_of_node(json_object *gap)
{
	return !json_get_string(gap, "subject")[0];
}

/* NULL, after a warning, if the daemon cannot tell. The caller puts them. */
json_object *load_gaps(u64 since_usec, u64 until_usec);

u64 gap_usec(json_object *gap);
/* Whether an event of this subject would have been missed in it. */
bool gap_hides(json_object *gap, json_object *event);

/* A copy in which the gaps that devices share are one, with their ids in "subjects". */
json_object *merge_gaps(json_object *gaps);
/* "0000:05:00.0, 0000:27:00.0"; or, of more than @limit, "0000:05:00.0 and 7 more" */
const char *subjects_text(json_object *ids, size_t limit);
/* A line about a merged gap. Times on the day of @day_usec have no date. */
const char *gap_text(json_object *gap, u64 day_usec, size_t subject_limit);

/* "08:00:00" on the day of @day_usec, and otherwise with the date. */
const char *moment_text_on(u64 usec, u64 day_usec);

/* What to say in place of an empty list of events. */
const char *no_events_text(json_object *gaps);
/* The last @limit gaps, under a heading. Nothing if there are none. */
void print_gaps(json_object *gaps, size_t limit);
