// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/format/output.h"
#include "ctl/sections/unwatched.h"

/* Devices that are lost to sight together are not read at quite the same moment. */
#define SAME_MOMENT_USEC (5 * USEC_PER_SEC)
#define MAX_NAMED 2

json_object *load_gaps(u64 since_usec, u64 until_usec)
{
	json_object *gaps;

	until_usec = min(until_usec, now_usec(CLOCK_REALTIME));
	if (since_usec >= until_usec)
		return must(json_object_new_array());
	gaps = client_unwatched(since_usec, until_usec);
	if (!gaps)
		fail("Cannot tell when gpulink was watching: %s", client_failure_text());
	return gaps;
}

u64 gap_usec(json_object *gap)
{
	u64 from = number_of(gap, "from_usec");

	return max(number_of(gap, "to_usec"), from) - from;
}

bool gap_hides(json_object *gap, json_object *event)
{
	return event_concerns(event, json_get_string(gap, "subject")) ||
	       has_value(event, "subject", "");
}

static bool nearly_equal(json_object *a, json_object *b, const char *key)
{
	return max(number_of(a, key), number_of(b, key)) -
		       min(number_of(a, key), number_of(b, key)) <=
	       SAME_MOMENT_USEC;
}

static json_object *find_shared(json_object *merged, json_object *gap)
{
	for (size_t i = length_of(merged); i-- && !gap_is_of_node(gap);) {
		json_object *other = json_object_array_get_idx(merged, i);

		if (!nearly_equal(other, gap, "from_usec"))
			break;
		if (!gap_is_of_node(other) && nearly_equal(other, gap, "to_usec") &&
		    has_value(other, "message", json_get_string(gap, "message")) &&
		    !has_value(other, "subject", json_get_string(gap, "subject")))
			return other;
	}
	return NULL;
}

json_object *merge_gaps(json_object *gaps)
{
	json_object *merged = must(json_object_new_array()), *gap;

	json_for_each(gap, gaps) {
		json_object *shared = find_shared(merged, gap);

		if (!shared) {
			shared = json_new();
			json_share_keys(shared, gap, KEYS("from_usec", "message", "subject"));
			json_append(merged, shared);
		}
		json_add_number(shared, "to_usec",
				max(number_of(shared, "to_usec"), number_of(gap, "to_usec")));
		if (!gap_is_of_node(gap))
			json_append(list_at(shared, "subjects"),
				    json_object_get(member(gap, "subject")));
	}
	return merged;
}

const char *subjects_text(json_object *ids, size_t limit)
{
	size_t count = length_of(ids), named = count > limit ? 1 : count;
	const char *line = "";

	for (size_t i = 0; i < named; i++)
		line = text_join(line, ", ",
				 json_object_get_string(json_object_array_get_idx(ids, i)) ?: "");
	return named < count ? text("%s and %zu more", line, count - named) : line;
}

const char *moment_text_on(u64 usec, u64 day_usec)
{
	const char *moment = moment_text(usec), *time = strchr(moment, ' ');

	if (day_usec && time && strncmp(moment, moment_text(day_usec), time - moment + 1) == 0)
		return time + 1;
	return moment;
}

const char *gap_text(json_object *gap, u64 day_usec, size_t subject_limit)
{
	u64 from = number_of(gap, "from_usec"), to = number_of(gap, "to_usec");
	const char *when = text("Before %s", moment_text_on(to, day_usec));

	if (from >= USEC_PER_SEC)
		when = text("%s to %s (%s)", moment_text_on(from, day_usec),
			    moment_text_on(to, from), duration_text(gap_usec(gap)));
	return text("%s: %s",
		    text_join(when, ", ", subjects_text(member(gap, "subjects"), subject_limit)),
		    json_get_string(gap, "message"));
}

const char *no_events_text(json_object *gaps)
{
	return gaps && !length_of(gaps) ? "No events." : "No events while gpulink was watching.";
}

void print_gaps(json_object *gaps, size_t limit)
{
	_cleanup_(json_putp) json_object *merged = merge_gaps(gaps);
	size_t count = length_of(merged), skipped = count - min(count, limit);

	if (count)
		print_heading("Not watched, so events may be missing:");
	for (size_t i = skipped; i < count; i++) {
		fputs("  ", stdout);
		print_wrapped(2, 4, output_width(UNLIMITED_WIDTH), PLAIN,
			      gap_text(json_object_array_get_idx(merged, i), 0, MAX_NAMED));
	}
	if (skipped)
		print_paragraph(2, DIM, text("and %zu more before these (see --json)", skipped));
}
