// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/verbs/verbs.h"

static const char *output_file;

static const struct verb_option options[] = {
	{ "output", 'o', "FILE", "Export to FILE", .value = &output_file },
	{},
};

/* The given keys of each part that is expected or accepted. */
static json_object *expectations(json_object *list, const char *const *keys)
{
	json_object *array = must(json_object_new_array()), *item;

	json_for_each(item, list)
		if (!member(item, "expected") || flag_of(item, "expected") ||
		    flag_of(item, "accepted"))
			json_share_keys(json_append(array, json_new()), item, keys);
	return array;
}

#define EXPECTATIONS(list, ...) \
	expectations(list, KEYS("id", __VA_ARGS__, "accepted", "vouched_by"))

static void print_as_json(const struct view *view)
{
	_cleanup_(json_putp) json_object *object = json_new();

	json_share_keys(object, view->node,
			KEYS("baseline", "profile", "fingerprint", "cannot_vouch_for"));
	json_add(object, "devices", EXPECTATIONS(view->devices, "kind", "model"));
	json_add(object, "links",
		 EXPECTATIONS(view->links, "type", "peer", "expected", "baseline_width",
			      "baseline_speed", "baseline_bandwidth"));
	json_add(object, "paths",
		 EXPECTATIONS(view->paths, "type", "baseline_weight", "baseline_hops",
			      "baseline_links"));
	print_json(object);
}

static const char *witnesses_text(json_object *part)
{
	const char *line = "";
	json_object *witness;

	json_for_each(witness, member(part, "vouched_by"))
		line = text_join(line, ", ", json_object_get_string(witness));
	return line[0] ? text("(%s)", line) : "";
}

static const char *devices_text(const struct view *view)
{
	_cleanup_(json_putp) json_object *kinds = json_new();
	json_object *device;

	json_for_each(device, view->devices)
		if (device_is_relevant(device) && number_of(device, "vendor"))
			tally(kinds, text_join(proper_name(json_get_string(device, "kind")), " ",
					       witnesses_text(device)));
	return tally_text(kinds, " x ");
}

static const char *expected_text(const struct view *view, json_object *device)
{
	_cleanup_(json_putp) json_object *kinds = json_new();
	json_object *link;

	json_for_each(link, view->links) {
		u64 width = number_of(link, "baseline_width");
		u64 bandwidth = number_of(link, "baseline_bandwidth");
		const char *kind = proper_name(json_get_string(link, "type"));

		if (!id_within(id_of(link), id_of(device)) || !flag_of(link, "expected"))
			continue;
		kind = text_join(kind, " ", width ? text("x%llu", width) : "");
		if (has_value(link, "type", "pcie") && member(link, "baseline_speed"))
			kind = text("%s %g GT/s", kind,
				    (double)number_of(link, "baseline_speed") / 1000);
		else if (bandwidth)
			kind = text("%s %s GB/s", kind, text_gigabytes(bandwidth));
		tally(kinds, text_join(kind, " ", witnesses_text(link)));
	}
	return tally_text(kinds, " ");
}

static const char *accepted_text(json_object *list)
{
	const char *line = "";
	json_object *item;

	json_for_each(item, list)
		if (flag_of(item, "accepted"))
			line = text_join(line, ", ", id_of(item));
	return line;
}

static int show(const char *name)
{
	_cleanup_(view_release) struct view view = {};
	json_object *device;

	if (name)
		return fail_usage("Unexpected argument '%s'; try 'gpulinkctl show'.", name);
	if (!view_load(&view))
		return client_fail();
	if (common.json) {
		print_as_json(&view);
		return EXIT_SUCCESS;
	}
	print_field(COLON, "Baseline", BOLD, json_get_string(view.node, "baseline"));
	print_field(COLON, "Profile", PLAIN, json_get_string(view.node, "profile"));
	print_field(COLON, "Devices", PLAIN, view_inventory(&view));
	print_field(COLON, "Vouched", PLAIN, devices_text(&view));
	print_domains(&view, "baseline_");
	print_doubt(&view);
	print_field(
		COLON, "Accepted", WARN,
		text_join(text_join(accepted_text(view.devices), ", ", accepted_text(view.links)),
			  ", ", accepted_text(view.paths)));
	if (length_of(view.links))
		print_heading(
			"Expected links, with their bandwidth one way and who vouches for them:");
	json_for_each(device, view.devices)
		if (device_is_relevant(device))
			print_field(14, id_of(device), PLAIN, expected_text(&view, device));
	return EXIT_SUCCESS;
}

/* The subject of a change is @id, a link or path of it, or a link that leads to it. */
static bool touches(const struct view *view, json_object *change, const char *id)
{
	const char *subject = json_get_string(change, "subject");

	return id_within(subject, id) ||
	       id_within(json_get_string(view_find(view, subject), "peer"), id);
}

/* One lost GPU takes dozens of links and paths with it, which would bury any other fault. */
static bool follows_from_loss(const struct view *view, json_object *change)
{
	json_object *device;

	json_for_each(device, view->devices)
		if (has_value(device, "state", "lost") && device_is_relevant(device) &&
		    !has_value(change, "subject", id_of(device)) &&
		    touches(view, change, id_of(device)))
			return true;
	return false;
}

static const char *value_text(json_object *change, const char *key)
{
	if (has_value(change, "what", "bandwidth"))
		return text("%s GB/s", text_gigabytes(number_of(change, key)));
	if (has_value(change, "what", "speed"))
		return text("%g Gb/s", (double)number_of(change, key) / 1000);
	if (has_value(change, "what", "weight") && !number_of(change, key))
		return "no route";
	return json_get_string(change, key);
}

static void print_changes(const struct vec *changes)
{
	_cleanup_(table_freep) struct table *table = table_of("SUBJECT", "WHAT", "BASELINE", "NOW");
	json_object *change;

	vec_for_each(change, changes) {
		table_add(table, PLAIN, json_get_string(change, "subject"));
		table_add(table, PLAIN, json_get_string(change, "what"));
		table_add(table, PLAIN, value_text(change, "baseline"));
		table_add(table, BAD, value_text(change, "now"));
	}
	table_print(table, 0);
}

static int diff(const char *name)
{
	_cleanup_(json_putp) json_object *changes = NULL;
	_cleanup_(vec_release) struct vec shown = {};
	_cleanup_(view_release) struct view view = {};
	json_object *subject = NULL, *change;
	unsigned int hidden = 0;

	if (!view_load_subject(&view, name, &subject))
		return EXIT_FAILURE;
	changes = client_changes();
	if (!changes)
		return client_fail();
	json_for_each(change, changes) {
		json_object *part = view_find(&view, json_get_string(change, "subject"));

		if (is_link(part) && !link_is_listed_end(&view, part))
			continue;
		if (!name && !common.json && follows_from_loss(&view, change))
			hidden++;
		else if (touches(&view, change, id_of(subject)))
			vec_append(&shown, change);
	}
	if (common.json)
		return print_json_list("changes", &shown);
	print_changes(&shown);
	if (hidden && !common.no_legend) {
		putchar('\n');
		print_paragraph(
			0, PLAIN,
			text("Not listed: %s of a lost device's links and paths; see 'gpulinkctl baseline diff ID'.",
			     text_count(hidden, "change")));
	}
	if (!shown.count && !common.no_legend)
		print_paragraph(
			0, PLAIN,
			has_value(view.node, "health", "ok") ?
				"Nothing differs from the baseline." :
				"Nothing that can be seen differs from the baseline; but see 'gpulinkctl status'.");
	return EXIT_SUCCESS;
}

static int accept_subject(const char *name)
{
	return close_problems(
		"AcceptBaseline", name, "Accepted",
		"Flapping and errors take 'gpulinkctl ack'. A device that hangs or does not "
		"answer, and a fault of the fabric, cannot be accepted.");
}

static int export(const char *file)
{
	_cleanup_(json_putp) json_object *object = json_new();
	const char *profile;
	char *rest, *line;

	if (file && output_file)
		return fail_usage("The file is given twice.");
	profile = client_call_string("ExportProfile");
	if (!profile)
		return client_fail();
	if (output_to_file(file ?: output_file))
		return EXIT_FAILURE;

	json_add_string(object, "profile", profile);
	if (common.json)
		print_json(object);
	else
		for (rest = text("%s", profile); (line = strsep(&rest, "\n")) && (rest || *line);)
			puts(text_clean(line));
	return EXIT_SUCCESS;
}

static int run(char **operands)
{
	static const struct {
		const char *name;
		int (*run)(const char *argument);
	} actions[] = { { "show", show },
			{ "diff", diff },
			{ "accept", accept_subject },
			{ "export", export } };
	const char *name = operands[0] ?: "show";

	if (output_file && !gl_streq(name, "export"))
		return fail_usage("--output is for 'baseline export'.");
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (gl_streq(actions[i].name, name))
			return actions[i].run(operands[0] ? operands[1] : NULL);
	return fail_usage("'%s' is not show, diff, accept or export.", name);
}

const struct verb verb_baseline = {
	.name = "baseline",
	.operands = "[show | diff [ID] | accept [ID] | export [FILE]]",
	.summary = "What is expected, how the node differs, or a profile",
	.options = options,
	.max_operands = 2,
	.run = run,
};
