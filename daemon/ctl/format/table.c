// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <libsmartcols/libsmartcols.h>

#include "ctl/format/table.h"

struct table {
	struct libscols_table *cells;
	struct libscols_line *row;
	size_t column;
	unsigned int *widths;
};

struct table *table_new(void)
{
	struct table *table = new0(struct table);

	table->cells = must(scols_new_table());
	scols_table_set_termforce(table->cells, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noencoding(table->cells, true);
	scols_table_enable_noheadings(table->cells, true);
	scols_table_enable_colors(table->cells, !!style_escape(BOLD));
	return table;
}

void table_freep(struct table **table)
{
	if (!*table)
		return;
	scols_unref_table((*table)->cells);
	free((*table)->widths);
	free(*table);
}

void table_add_column(struct table *table, const char *title, bool to_right)
{
	size_t count = scols_table_get_ncols(table->cells);
	struct libscols_column *column = must(scols_table_new_column(
		table->cells, text_clean(title), 0, to_right ? SCOLS_FL_RIGHT : 0));

	if (title[0] && !common.no_legend)
		scols_table_enable_noheadings(table->cells, false);
	scols_cell_set_color(scols_column_get_header(column), style_escape(BOLD));
	table->widths = must(reallocarray(table->widths, count + 1, sizeof(*table->widths)));
	table->widths[count] = text_width(title);
}

struct table *table_with_columns(const char *const *titles)
{
	struct table *table = table_new();

	for (; *titles; titles++)
		table_add_column(table, *titles + (**titles == '>'), **titles == '>');
	return table;
}

void table_add(struct table *table, enum style style, const char *cell)
{
	cell = text_clean(cell);
	if (!table->column)
		table->row = must(scols_table_new_line(table->cells, NULL));
	scols_line_set_data(table->row, table->column, cell);
	scols_cell_set_color(scols_line_get_cell(table->row, table->column), style_escape(style));
	table->widths[table->column] = max(table->widths[table->column], text_width(cell));
	table->column = (table->column + 1) % scols_table_get_ncols(table->cells);
}

static unsigned int width_of(struct table *table, unsigned int gap)
{
	unsigned int width = 0;

	for (size_t i = 0; i < scols_table_get_ncols(table->cells); i++)
		if (!scols_column_is_hidden(scols_table_get_column(table->cells, i)))
			width += table->widths[i] + (i ? gap : 0);
	return width;
}

bool table_fits(struct table *table)
{
	return width_of(table, 1) <= output_width(UNLIMITED_WIDTH);
}

void table_shrink(struct table *table, const char *const *titles)
{
	for (; *titles && !table_fits(table); titles++) {
		for (size_t i = 0; i < scols_table_get_ncols(table->cells); i++) {
			struct libscols_column *column = scols_table_get_column(table->cells, i);

			if (gl_streq(scols_cell_get_data(scols_column_get_header(column)) ?: "",
				     *titles))
				scols_column_set_flags(column, SCOLS_FL_HIDDEN);
		}
	}
}

void table_print(struct table *table, unsigned int indent)
{
	_cleanup_(freep) char *printed = NULL;
	unsigned int width = indent + width_of(table, 2);
	char *rest, *line;

	if (!table->row)
		return;
	scols_table_set_column_separator(table->cells,
					 width > output_width(DEFAULT_WIDTH) ? " " : "  ");
	scols_print_table_to_string(table->cells, &printed);

	for (rest = must(printed); (line = strsep(&rest, "\n"));) {
		int length = (int)strlen(line);

		while (length && line[length - 1] == ' ')
			length--;
		if (length)
			printf("%*s%.*s\n", indent, "", length, line);
	}
}
