// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <unistd.h>

#include "ctl/format/output.h"
#include "ctl/verify/print.h"

#define MAX_NAMES 3
#define MAX_PROBLEMS 5

static const struct part_list {
	const char *key, *noun;
} part_lists[] = { { "devices", "device" }, { "links", "link" }, { "pairs", "pair" } };

static const char *passed_text(json_object *record)
{
	const char *line = "";
	json_object *part;

	for (size_t i = 0; i < ARRAY_SIZE(part_lists); i++) {
		u64 passed = 0, all = 0;

		json_for_each(part, member(record, part_lists[i].key)) {
			passed += has_value(part, "result", "pass");
			all += !has_value(part, "result", "skipped");
		}
		if (all)
			line = text_join(line, ", ",
					 text_join(passed < all ? text("%llu", passed) : "", " of ",
						   text_count(all, part_lists[i].noun)));
	}
	return line;
}

static void print_verdict(json_object *record)
{
	const char *result = json_get_string(record, "result");
	const char *word = text("%s:", text_upper(result)), *why = json_get_string(record, "why");
	size_t blamed = length_of(member(record, "failed"));
	bool passed = gl_streq(result, "pass");

	if (passed)
		why = flag_of(record, "whole_node") ?
			      "the node's links are proven under load" :
			      "the chosen GPUs' links are proven under load; others were not tested";
	else if (blamed)
		why = text("%s %s to blame", text_count(blamed, "part"),
			   blamed == 1 ? "is" : "are");
	print_styled(passed ? GOOD : gl_streq(result, "fail") ? BAD : WARN, word);
	putchar(' ');
	print_wrapped(text_width(word) + 1, 2, output_width(DEFAULT_WIDTH), PLAIN, why);
}

/* "GPU0/xgmi5" for a link, "GPU0-GPU1" for a path */
static const char *short_name(const struct view *view, const char *id)
{
	const char *rest = id + strcspn(id, "/-");
	const char *device = end_label(view, text("%.*s", (int)(rest - id), id));

	return *rest == '-' ? text("%s-%s", device, end_label(view, rest + 1)) :
			      text("%s%s", device, rest);
}

static void print_blamed(const struct view *view, json_object *failed)
{
	for (size_t i = 0; i < length_of(failed); i++) {
		json_object *part = json_object_array_get_idx(failed, i);
		const char *id = json_get_string(part, "subject"), *name = short_name(view, id);
		const char *why = json_get_string(part, "why");
		const char *place = json_get_string(part, "location");

		if (!i)
			putchar('\n');
		if (!gl_streq(name, id) && !strstr(why, id))
			place = text_join(id, ", ", place);
		print_paragraph(2, BAD, place_text(subject_name(name), place));
		if (i + 1 == length_of(failed) ||
		    !has_value(json_object_array_get_idx(failed, i + 1), "why", why))
			print_paragraph(4, PLAIN, why);
	}
}

/* Reasons that differ only in their numbers and addresses are of one kind. */
static const char *kind_of_reason(const char *why)
{
	char *rest = text("%s", why), *word;
	const char *kind = "";

	while ((word = strsep(&rest, " ")))
		if (!strpbrk(word, "0123456789"))
			kind = text_join(kind, " ", word);
	return kind;
}

static const char *part_name(const struct view *view, json_object *part)
{
	if (member(part, "id"))
		return short_name(view, id_of(part));
	return text("%s to %s", end_label(view, json_get_string(part, "from")),
		    end_label(view, json_get_string(part, "to")));
}

static void print_group(const struct view *view, json_object *parts, const char *noun)
{
	json_object *first = json_object_array_get_idx(parts, 0), *part;
	const char *why = json_get_string(first, "why"), *names = "";
	size_t count = length_of(parts);
	bool same = true;

	json_for_each(part, parts)
		same &= has_value(part, "why", why);
	for (size_t i = 0; i < count && i < MAX_NAMES; i++)
		names = text_join(names, ", ",
				  part_name(view, json_object_array_get_idx(parts, i)));
	if (count > MAX_NAMES)
		names = text("%s: %s, ...", text_count(count, noun), names);
	print_paragraph(2, WARN, names);
	if (why[0])
		print_paragraph(4, PLAIN,
				same ? why : text("such as %s: %s", part_name(view, first), why));
}

static void print_unproven(const struct view *view, json_object *record)
{
	bool any = false;

	for (size_t i = 0; i < ARRAY_SIZE(part_lists); i++) {
		_cleanup_(json_putp) json_object *groups = json_new();
		json_object *part;

		json_for_each(part, member(record, part_lists[i].key))
			if (has_value(part, "result", "incomplete"))
				json_append(list_at(groups,
						    kind_of_reason(json_get_string(part, "why"))),
					    json_object_get(part));
		json_object_object_foreach(groups, kind, parts) {
			(void)kind;
			if (!any)
				print_heading("Not proven:");
			any = true;
			print_group(view, parts, part_lists[i].noun);
		}
	}
}

static const char *load_text(json_object *record)
{
	json_object *load = member(record, "load"), *runtime;
	const char *line = string_or(load, "command", "built-in");
	const char *message = json_get_string(load, "message");

	json_for_each(runtime, member(load, "runtimes"))
		line = text_join(line, ", ",
				 text_join(text_upper(json_get_string(runtime, "runtime")), " ",
					   json_get_string(runtime, "version")));
	/* Unless the verdict has said it */
	if (length_of(member(record, "failed")) || !has_value(record, "why", message))
		line = text_join(line, "; ", message);
	return line;
}

static const char *multicast_text(const struct view *view, json_object *record)
{
	const char *without = "";
	json_object *device;
	bool any = false;

	json_for_each(device, member(record, "devices")) {
		any |= flag_of(device, "multicast");
		if (member(device, "multicast") && !flag_of(device, "multicast"))
			without = text_join(without, ", ", end_label(view, id_of(device)));
	}
	if (!without[0])
		return any ? "SHARP is available" : "";
	return text_join("SHARP is not available", " on ", any ? without : "");
}

static const char *recorded_text(json_object *record)
{
	if (flag_of(record, "recorded"))
		return "yes";
	if (has_value(record, "result", "incomplete") || geteuid() == 0)
		return "no";
	return text("no; only root can record a %s",
		    has_value(record, "result", "pass") ? "pass" : "failure");
}

static void print_open_problems(json_object *problems)
{
	size_t count = length_of(problems);

	if (count)
		print_heading("Open problems, which 'gpulinkctl status' explains:");
	for (size_t i = 0; i < count && i < MAX_PROBLEMS; i++) {
		json_object *problem = json_object_array_get_idx(problems, i);

		print_item(text_join(json_get_string(problem, "kind"), " ",
				     json_get_string(problem, "subject")));
	}
	if (count > MAX_PROBLEMS)
		print_item(text("and %zu more", count - MAX_PROBLEMS));
}

void print_record(const struct view *view, json_object *record)
{
	json_object *load = member(record, "load");

	print_verdict(record);
	/* Without a whole load, or without the daemon's judgement, the reason is all there is to
	 * say. */
	if (!has_value(record, "result", "fail") &&
	    (!length_of(member(record, "devices")) || has_value(load, "outcome", "not-run") ||
	     has_value(load, "outcome", "interrupted")))
		return;
	print_blamed(view, member(record, "failed"));
	print_unproven(view, record);
	print_pairs(view, record);
	putchar('\n');
	print_field(COLON, "Passed", PLAIN, passed_text(record));
	print_field(COLON, "Load", PLAIN, load_text(record));
	if (member(record, "network_loaded") && !flag_of(record, "network_loaded"))
		print_field(COLON, "Network", PLAIN,
			    "not loaded; its ports were judged only by state, rate and errors");
	print_field(COLON, "Multicast", PLAIN, multicast_text(view, record));
	print_field(COLON, "Recorded", PLAIN, recorded_text(record));
	print_open_problems(member(record, "open_problems"));
}
