// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The last verification, and what the built-in load has measured. */
#include "ctl/sections/sections.h"

struct range {
	u64 least, most;
};

static void widen(struct range *range, u64 value)
{
	range->least = lesser_known(range->least, value);
	range->most = max(range->most, value);
}

static const char *range_text(struct range range)
{
	const char *least = text_gigabytes(range.least), *most = text_gigabytes(range.most);

	return text_join(least, " to ", gl_streq(least, most) ? "" : most);
}

static const char *speed_text(struct range measured, struct range bound)
{
	return text("%s GB/s%s", range_text(measured),
		    bound.most ? text(" (bound %s)", range_text(bound)) : "");
}

bool copy_has_host(json_object *copy)
{
	return has_value(copy, "from", "host") || has_value(copy, "to", "host");
}

static const char *group_text(json_object *copies, bool host)
{
	struct range measured = {}, bound = {};
	json_object *copy;

	json_for_each(copy, copies) {
		if (copy_has_host(copy) != host || !number_of(copy, "bytes_per_second"))
			continue;
		widen(&measured, number_of(copy, "bytes_per_second"));
		widen(&bound, number_of(copy, "expected_bytes_per_second"));
	}
	if (!measured.most)
		return "";
	return text("%s %s", host ? "host" : "peers", speed_text(measured, bound));
}

const char *copies_text(json_object *copies)
{
	return text_join(group_text(copies, false), ", ", group_text(copies, true));
}

static void gather(json_object *copies, json_object *parts, const char *key)
{
	json_object *part, *copy;

	json_for_each(part, parts)
		json_for_each(copy, member(part, key))
			json_append(copies, json_object_get(copy));
}

static void print_measured(const struct view *view, u64 last_usec)
{
	_cleanup_(json_putp) json_object *copies = must(json_object_new_array());
	struct range times = {};
	unsigned int failed = 0;
	const char *line;
	json_object *copy;

	gather(copies, view->paths, "measured");
	gather(copies, view->devices, "host_measured");
	json_for_each(copy, copies) {
		widen(&times, number_of(copy, "usec"));
		failed += flag_of(copy, "failed");
	}
	line = text_join(copies_text(copies), "; ", failed ? text("%u failed", failed) : "");
	if (times.least && times.least != last_usec)
		line = text("%s; %s %s", line,
			    times.least == times.most ? "from" : "the oldest from",
			    moment_text(times.least));
	print_field(COLON, "Measured", failed ? WARN : PLAIN, line);
}

const char *run_text(bool whole_node, const char *command)
{
	return text("%s under %s", whole_node ? "the whole node" : "chosen GPUs",
		    command[0] ? command : "the built-in load");
}

enum style result_style(json_object *object)
{
	if (has_value(object, "result", "pass"))
		return PLAIN;
	return has_value(object, "result", "fail") ? BAD : WARN;
}

void print_verification(const struct view *view)
{
	json_object *last = member(view->node, "verification");
	u64 usec = number_of(last, "ended_usec"), passed = number_of(last, "node_passed_usec");

	if (!last)
		return;
	print_measured(view, usec);
	print_field(COLON, "Verify", result_style(last),
		    text("%s, %s, %s", json_get_string(last, "result"),
			 run_text(flag_of(last, "whole_node"), json_get_string(last, "command")),
			 moment_relative_text(usec)));
	if (member(last, "why"))
		print_paragraph(COLON + 2, PLAIN, json_get_string(last, "why"));
	if (member(last, "outdated_by"))
		print_paragraph(
			COLON + 2, WARN,
			text("The hardware at %s has changed since; run 'gpulinkctl verify' again.",
			     json_get_string(last, "outdated_by")));
	if (passed && passed != usec)
		print_paragraph(
			COLON + 2, DIM,
			text("The whole node last passed %s.", moment_relative_text(passed)));
}

void print_measurements(unsigned int colon, const char *label, json_object *copies)
{
	json_object *copy;

	json_for_each(copy, copies) {
		u64 speed = number_of(copy, "bytes_per_second");
		u64 bound = number_of(copy, "expected_bytes_per_second");

		print_field(colon, label, flag_of(copy, "failed") ? BAD : PLAIN,
			    text("%s, %s to %s, %s%s",
				 speed_text((struct range){ speed, speed },
					    (struct range){ bound, bound }),
				 json_get_string(copy, "from"), json_get_string(copy, "to"),
				 flag_of(copy, "failed") ? "failed " : "",
				 moment_text(number_of(copy, "usec"))));
	}
}
