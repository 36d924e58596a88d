/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Aligned columns, whose cells are cleaned as all other output is. */
#pragma once

#include "ctl/format/output.h"

struct table;

struct table *table_new(void);
void table_freep(struct table **table);
void table_add_column(struct table *table, const char *title, bool to_right);
/* With these columns; a title that starts with '>' is aligned to the right. */
#define table_of(...) table_with_columns((const char *[]){ __VA_ARGS__, NULL })
struct table *table_with_columns(const char *const *titles);
/* Cells fill the rows from left to right. */
void table_add(struct table *table, enum style style, const char *cell);
/* Whether it is no wider than the terminal. Any table fits a pipe. */
bool table_fits(struct table *table);
/* Leaves out the columns with these titles, in that order, until it fits. */
void table_shrink(struct table *table, const char *const *titles);
/* Columns move closer together if that makes them fit. Nothing is ever cut off. */
void table_print(struct table *table, unsigned int indent);
