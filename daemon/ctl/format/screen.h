/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lists that share one screen. Each shows its foremost entries, and counts the rest. */
#pragma once

#include "ctl/format/output.h"

struct screen {
	bool all; /* nothing is cut or left out */
	struct vec lists;
};

struct screen_list;
struct screen_entry;

void screen_release(struct screen *screen);

/*
 * Lists are printed in the order in which they were added, and get room in the order of @turn.
 * An empty one is not printed. One with no @heading is never cut. @limit is of its entries.
 */
struct screen_list *screen_add_list(struct screen *screen, const char *heading, unsigned int turn,
				    unsigned int limit);
/* The same holds for entries and their @rank. An entry stands for @count things. */
struct screen_entry *screen_add_entry(struct screen_list *list, u64 rank, u64 count);
/* Counts things for which there is no entry. */
void screen_add_omitted(struct screen_list *list, u64 count);

/* Wraps @string, and cuts it after @max_lines. Its first line is indented by @indent. */
void screen_add_text(struct screen_entry *entry, unsigned int indent, unsigned int max_lines,
		     enum style style, const char *string);
/* The entry's further text is shown only if there is room. */
void screen_begin_optional(struct screen_entry *entry);

void screen_print(struct screen *screen);

/* Cleans @string, and ends it with "..." if it is wider than @width. */
const char *text_cut(const char *string, unsigned int width);
