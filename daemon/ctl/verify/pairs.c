// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The measured bandwidths, as a shaded matrix. */
#include "ctl/format/table.h"
#include "ctl/sections/sections.h"
#include "ctl/verify/print.h"

#define HOST "host"
/* Four digits, a shade, a mark, and the space before them */
#define COLUMN_WIDTH 7

static const struct shade {
	unsigned int percent;
	const char *block, *ascii;
} shades[] = { { 90, "█", "#" }, { 75, "▓", "+" }, { 50, "▒", ":" }, { 0, "░", "." } };

struct grid {
	const struct view *view;
	json_object *pairs;
	struct vec ends; /* the GPUs' ids, then the host */
	bool failed, unproven, skipped, absent;
};

const char *end_label(const struct view *view, const char *id)
{
	json_object *device = view_find(view, id);

	return device ? view_label(view, device) : id;
}

static u64 measured(json_object *pair)
{
	return number_of(pair, "bytes_per_second");
}

static u64 bound(json_object *pair)
{
	return number_of(pair, "expected_bytes_per_second");
}

static bool are_alike(json_object *a, json_object *b)
{
	return has_value(a, "from", HOST) == has_value(b, "from", HOST) &&
	       has_value(a, "to", HOST) == has_value(b, "to", HOST) && bound(a) == bound(b);
}

/* Cleaning replaces what the locale cannot show. */
static const char *glyph(const struct shade *shade)
{
	return gl_streq(text_clean(shade->block), shade->block) ? shade->block : shade->ascii;
}

static int compare_measured(const void *a, const void *b)
{
	return ORDER(measured(*(json_object *const *)a), measured(*(json_object *const *)b));
}

/* Against like pairs, since a healthy pair's share of its bound differs between platforms. */
static const char *shade_of(const struct grid *grid, json_object *pair)
{
	_cleanup_(vec_release) struct vec alike = {};
	const struct shade *shade = shades;
	json_object *other;
	u64 median;

	vec_append(&alike, pair);
	json_for_each(other, grid->pairs)
		if (other != pair && measured(other) && are_alike(pair, other))
			vec_append(&alike, other);
	vec_sort(&alike, compare_measured);
	median = measured(alike.items[alike.count / 2]);
	while (measured(pair) < median / 100 * shade->percent)
		shade++;
	return glyph(shade);
}

static const char *figure_text(u64 bytes_per_second)
{
	double gigabytes = (double)bytes_per_second / 1e9;

	return text("%.*f", gigabytes < 99.95, gigabytes);
}

static json_object *find_pair(const struct grid *grid, const char *from, const char *to)
{
	json_object *pair;

	json_for_each(pair, grid->pairs)
		if (has_value(pair, "from", from) && has_value(pair, "to", to))
			return pair;
	return NULL;
}

static void add_cell(struct grid *grid, struct table *table, const char *from, const char *to)
{
	json_object *pair = find_pair(grid, from, to);
	bool failed = has_value(pair, "result", "fail");
	bool skipped = has_value(pair, "result", "skipped");
	bool unproven = pair && !failed && !skipped && !has_value(pair, "result", "pass");
	const char *mark = failed ? "!" : unproven ? "?" : "";
	enum style style = failed ? BAD : unproven ? WARN : measured(pair) ? PLAIN : DIM;

	grid->failed |= failed;
	grid->unproven |= unproven;
	grid->skipped |= skipped;
	grid->absent |= !pair && from != to;
	if (measured(pair))
		table_add(table, style,
			  text("%4s%s%s", figure_text(measured(pair)), shade_of(grid, pair), mark));
	else
		table_add(table, style,
			  text("%4s %s",
			       from == to ? "X" :
			       skipped	  ? "n/a" :
					    "-",
			       mark));
}

static void print_block(struct grid *grid, unsigned int first, unsigned int end)
{
	_cleanup_(table_freep) struct table *table = table_of("");
	const char *from;

	for (unsigned int i = first; i < end; i++)
		table_add_column(table, end_label(grid->view, grid->ends.items[i]), false);
	vec_for_each(from, &grid->ends) {
		table_add(table, BOLD, end_label(grid->view, from));
		for (unsigned int i = first; i < end; i++)
			add_cell(grid, table, from, grid->ends.items[i]);
	}
	if (first)
		putchar('\n');
	table_print(table, 0);
}

/* In even blocks of columns that fit the terminal. A pipe gets whole rows. */
static void print_blocks(struct grid *grid)
{
	unsigned int size = grid->ends.count;
	unsigned int room = (output_width(UNLIMITED_WIDTH) - strlen("GPU10")) / COLUMN_WIDTH;
	unsigned int blocks = (size + room - 1) / room, across = (size + blocks - 1) / blocks;

	for (unsigned int first = 0; first < size; first += across)
		print_block(grid, first, min(first + across, size));
}

static void print_legend(const struct grid *grid)
{
	const char *marks = "";

	putchar('\n');
	print_paragraph(
		0, PLAIN,
		text("Of the median of like pairs: %s %u%% or more, %s %u%%, %s %u%%, %s less",
		     glyph(&shades[0]), shades[0].percent, glyph(&shades[1]), shades[1].percent,
		     glyph(&shades[2]), shades[2].percent, glyph(&shades[3])));
	marks = text_join(marks, ", ", grid->failed ? "! failed" : "");
	marks = text_join(marks, ", ", grid->unproven ? "? not proven" : "");
	marks = text_join(marks, ", ", grid->skipped ? "n/a no peer access, by design" : "");
	marks = text_join(marks, ", ", grid->absent ? "- not measured" : "");
	if (marks[0])
		print_paragraph(0, PLAIN, marks);
}

/* "64", or "50 to 200" */
static const char *bounds_text(json_object *pairs, bool with_host)
{
	u64 least = 0, most = 0;
	json_object *pair;

	json_for_each(pair, pairs) {
		if (copy_has_host(pair) != with_host)
			continue;
		least = lesser_known(least, bound(pair));
		most = max(most, bound(pair));
	}
	if (!most)
		return "";
	return text(
		"%s %s",
		text_join(least < most ? text_gigabytes(least) : "", " to ", text_gigabytes(most)),
		with_host ? "with the host" : "between GPUs");
}

static void print_names(const struct grid *grid, json_object *devices)
{
	_cleanup_(table_freep) struct table *table = table_of("", "");
	unsigned int gpus = grid->ends.count - 1, down = (gpus + 1) / 2, widest = 0;
	_cleanup_(vec_release) struct vec names = {};
	const char *name;

	for (unsigned int i = 0; i < gpus; i++) {
		const char *id = grid->ends.items[i];

		name = place_text(id, json_get_string(json_find(devices, "id", id), "location"));
		vec_append(&names, text("%s: %s", end_label(grid->view, id), name));
		widest = max(widest, text_width(names.items[i]));
	}
	if (2 * widest + 2 > output_width(DEFAULT_WIDTH))
		down = gpus;
	for (unsigned int i = 0; i < down; i++) {
		table_add(table, PLAIN, names.items[i]);
		table_add(table, PLAIN, i + down < gpus ? names.items[i + down] : "");
	}
	table_print(table, 0);
}

void print_pairs(const struct view *view, json_object *record)
{
	struct grid grid = { .view = view, .pairs = member(record, "pairs") };
	json_object *devices = member(record, "devices"), *device, *pair;
	const char *bounds;
	bool any = false;

	json_for_each(pair, grid.pairs)
		any |= measured(pair) || has_value(pair, "result", "fail");
	if (!any)
		return;
	json_for_each(device, devices)
		if (json_find(grid.pairs, "from", id_of(device)) ||
		    json_find(grid.pairs, "to", id_of(device)))
			vec_append(&grid.ends, (void *)id_of(device));
	vec_append(&grid.ends, HOST);

	if (common.no_legend)
		putchar('\n');
	else
		print_heading("Measured GB/s, from the row to the column:");
	print_blocks(&grid);
	if (!common.no_legend) {
		print_legend(&grid);
		bounds = text_join(bounds_text(grid.pairs, false), ", ",
				   bounds_text(grid.pairs, true));
		if (bounds[0])
			print_paragraph(0, PLAIN, text("The topology's bounds: %s", bounds));
		print_names(&grid, devices);
	}
	vec_release(&grid.ends);
}
