// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* One object in full. Keys are shown by their shape, so what a newer daemon adds is not lost. */
#include <ctype.h>

#include "ctl/sections/sections.h"

#define OBJECT_COLON 18

static const char *label_of(const char *key)
{
	static const char *const acronyms[] = {
		"UUID", "NUMA", "CPUs", "GPUs", "NICs", "BER", "ACS"
	};
	char *rest = text("%s", key), *word, *label;
	const char *words = "";

	while ((word = strsep(&rest, "_"))) {
		const char *spelled = gl_streq(word, "usec") ? "" : proper_name(word);

		for (size_t i = 0; i < ARRAY_SIZE(acronyms); i++)
			if (gl_streq(text_upper(acronyms[i]), text_upper(word)))
				spelled = acronyms[i];
		words = text_join(words, " ", spelled);
	}
	label = text("%s", words);
	label[0] = (char)toupper((unsigned char)label[0]);
	return label;
}

static const char *scalar_text(const char *key, json_object *value)
{
	u64 number = json_object_get_uint64(value);

	if (json_object_is_type(value, json_type_boolean))
		return number ? "yes" : "no";
	if (!json_object_is_type(value, json_type_int))
		return json_object_get_string(value) ?: "";
	if (ends_with(key, "_usec"))
		return moment_relative_text(number);
	if (ends_with(key, "bandwidth"))
		return text("%s GB/s one way", text_gigabytes(number));
	if (ends_with(key, "speed"))
		return text("%g Gb/s a lane", (double)number / 1000);
	if (ends_with(key, "width"))
		return text_count(number, "lane");
	if (gl_streq(key, "vendor") || gl_streq(key, "product") || ends_with(key, "_mask"))
		return text("0x%04llx", number);
	return json_object_get_string(value);
}

static const char *figure_text(json_object *figure, const char *prefix)
{
	const char *payload = text("%spayload_both_ways", prefix);

	return text_join(
		text("%s GB/s one way",
		     text_gigabytes(number_of(figure, text("%ssignalling_one_way", prefix)))),
		", ",
		member(figure, payload) ? text("%s of payload both ways",
					       text_gigabytes(number_of(figure, payload))) :
					  "");
}

/* A baseline or a maximum is shown only where it differs from what there is now. */
static bool is_omitted(json_object *object, const char *key, json_object *value)
{
	const char *rest = strchr(key, '_');

	if (strstr(" id counters coverage unobserved problems history ", text(" %s ", key)))
		return true;
	if (gl_streq(key, "accepted") || gl_streq(key, "virtual_function"))
		return !json_object_get_boolean(value);
	return rest && (strncmp(key, "baseline_", 9) == 0 || strncmp(key, "max_", 4) == 0) &&
	       json_object_equal(member(object, rest + 1), value);
}

/* "0-11,16-71" */
static const char *ranges_text(json_object *numbers)
{
	const char *line = "";
	u64 first = 0;

	for (size_t i = 0, start = 0; i < length_of(numbers); i++) {
		u64 number = json_object_get_uint64(json_object_array_get_idx(numbers, i));

		first = i == start ? number : first;
		if (json_object_get_uint64(json_object_array_get_idx(numbers, i + 1)) == number + 1)
			continue;
		line = text_join(line, ",",
				 i == start ? text("%llu", number) :
					      text("%llu-%llu", first, number));
		start = i + 1;
	}
	return line[0] ? line : "none";
}

static const char *list_text(json_object *list)
{
	const char *line = "";
	json_object *item;

	json_for_each(item, list)
		if (json_object_is_type(item, json_type_string))
			line = text_join(line, " ", json_object_get_string(item));
	return line[0] ? line : ranges_text(list);
}

static const char *members_text(json_object *object)
{
	const char *line = "";

	json_object_object_foreach(object, key, value)
		if (!is_omitted(object, key, value))
			line = text_join(line, ", ",
					 text("%s %s", key,
					      json_object_is_type(value, json_type_array) ?
						      list_text(value) :
						      scalar_text(key, value)));
	return line;
}

static const char *item_text(json_object *item)
{
	if (!json_object_is_type(item, json_type_object))
		return scalar_text("", item);
	if (!member(item, "id"))
		return text("(%s)", members_text(item));
	/* An item with an id is a NIC, with its distance from this device. */
	return text_join(string_or(item, "name", id_of(item)), ":",
			 json_get_string(item, "distance"));
}

static const char *value_text(const char *key, json_object *value)
{
	const char *line = "";
	json_object *item;

	if (member(value, "signalling_one_way"))
		return figure_text(value, "");
	if (json_object_is_type(value, json_type_object))
		return members_text(value);
	json_for_each(item, value)
		line = text_join(line, ", ", item_text(item));
	return json_object_is_type(value, json_type_array) ? line : scalar_text(key, value);
}

static void print_counters(json_object *counters)
{
	const char *zeros = "";

	if (!json_object_is_type(counters, json_type_object) ||
	    !json_object_object_length(counters))
		return;
	putchar('\n');
	json_object_object_foreach(counters, name, value) {
		u64 total = json_object_get_uint64(value);

		if (!total)
			zeros = text_join(zeros, ", ", name);
		else
			print_field(OBJECT_COLON, name, counter_is_error(name) ? BOLD : PLAIN,
				    ends_with(name, "_bytes") && total >= 1000 ?
					    text("%llu (%sB)", total, text_scaled((double)total)) :
					    text("%llu", total));
	}
	print_field(OBJECT_COLON, "Counters at 0", DIM, zeros);
}

void print_object(const struct view *view, json_object *object)
{
	const char *title = text("%s %s",
				 is_device(object) ? "Device" :
				 is_link(object)   ? "Link" :
						     "Path",
				 id_of(object));

	if ((is_gpu(object) || is_nic(object)) && view_find(view, id_of(object)) == object)
		title = text("%s (%s)", title, view_label(view, object));
	print_paragraph(0, BOLD, title);
	if (is_link(object))
		print_field(OBJECT_COLON, "Location", PLAIN,
			    json_get_string(view_device_of(view, id_of(object)), "location"));
	json_object_object_foreach(object, key, value) {
		if (is_omitted(object, key, value))
			continue;
		if (ends_with(key, "measured")) {
			print_measurements(OBJECT_COLON, label_of(key), value);
			continue;
		}
		print_field(OBJECT_COLON, label_of(key),
			    gl_streq(key, "health") ? style_of(json_object_get_string(value)) :
						      PLAIN,
			    value_text(key, value));
		if (figure_now(value) != figure_baseline(value))
			print_field(OBJECT_COLON, "at baseline", PLAIN,
				    figure_text(value, "baseline_"));
	}
	print_counters(member(object, "counters"));
}

void print_history(json_object *history)
{
	_cleanup_(table_freep) struct table *table =
		table_of("DAY (UTC)", "LINK", "COUNTER", ">TOTAL");
	json_object *row;

	if (length_of(history))
		print_heading("Days on which errors or drops grew:");
	json_for_each(row, history) {
		time_t day = (time_t)(number_of(row, "day_usec") / USEC_PER_SEC);
		char date[32] = "";
		struct tm tm;

		if (gmtime_r(&day, &tm))
			strftime(date, sizeof(date), "%F", &tm);
		table_add(table, PLAIN, date);
		table_add(table, PLAIN,
			  has_value(row, "link", "") ? "-" : json_get_string(row, "link"));
		table_add(table, PLAIN, json_get_string(row, "counter"));
		table_add(table, PLAIN, json_get_string(row, "total"));
	}
	table_print(table, 2);
}
