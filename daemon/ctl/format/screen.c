// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>

#include "ctl/format/screen.h"

/* The last of a terminal's 24 lines is for the prompt. */
#define SCREEN_LINES 23
#define HANGING_INDENT 4
#define ELLIPSIS "..."

struct line {
	unsigned int indent;
	enum style style;
	const char *string;
};

struct screen_entry {
	const struct screen *screen;
	u64 rank, count;
	struct vec lines;
	unsigned int needed, shown; /* lines */
};

struct screen_list {
	const struct screen *screen;
	const char *heading;
	unsigned int turn, limit;
	struct vec entries;
	unsigned int shown; /* entries */
	u64 hidden, omitted;
};

void screen_release(struct screen *screen)
{
	struct screen_entry *entry;
	struct screen_list *list;

	vec_for_each(list, &screen->lists) {
		vec_for_each(entry, &list->entries)
			vec_free_items(&entry->lines);
		vec_free_items(&list->entries);
	}
	vec_free_items(&screen->lists);
}

struct screen_list *screen_add_list(struct screen *screen, const char *heading, unsigned int turn,
				    unsigned int limit)
{
	struct screen_list *list = new0(struct screen_list);

	*list = (struct screen_list){
		.screen = screen, .heading = heading, .turn = turn, .limit = limit
	};
	vec_append(&screen->lists, list);
	return list;
}

struct screen_entry *screen_add_entry(struct screen_list *list, u64 rank, u64 count)
{
	struct screen_entry *entry = new0(struct screen_entry);

	*entry = (struct screen_entry){
		.screen = list->screen, .rank = rank, .count = count, .needed = UINT_MAX
	};
	vec_append(&list->entries, entry);
	list->hidden += count;
	return entry;
}

void screen_add_omitted(struct screen_list *list, u64 count)
{
	list->omitted += count;
}

void screen_begin_optional(struct screen_entry *entry)
{
	entry->needed = entry->lines.count;
}

/* How many bytes of a clean string fit in @width. */
static int fitting_length(const char *string, unsigned int width)
{
	int length = 0;

	while (string[length]) {
		int size = max(mblen(string + length, MB_CUR_MAX), 1);
		char character[MB_LEN_MAX + 1] = "";

		memcpy(character, string + length, size);
		if (text_width(character) > width)
			break;
		width -= text_width(character);
		length += size;
	}
	return length;
}

const char *text_cut(const char *string, unsigned int width)
{
	string = text_clean(string);
	if (text_width(string) <= width)
		return string;
	return text("%.*s" ELLIPSIS, fitting_length(string, width - strlen(ELLIPSIS)), string);
}

/* Breaks at a space, or within a word that is longer than the line. */
static const char *take_line(const char **rest, unsigned int width)
{
	const char *start = *rest, *end = start + fitting_length(start, width);

	if (*end)
		end = memrchr(start, ' ', end - start + 1) ?: end;
	*rest = end + strspn(end, " ");
	return text("%.*s", (int)(end - start), start);
}

void screen_add_text(struct screen_entry *entry, unsigned int indent, unsigned int max_lines,
		     enum style style, const char *string)
{
	unsigned int width = output_width(DEFAULT_WIDTH);

	for (string = text_clean(string); *string; indent = indent ? HANGING_INDENT : 0) {
		struct line *line = new0(struct line);

		*line = (struct line){ .indent = indent, .style = style };
		vec_append(&entry->lines, line);
		if (!entry->screen->all && !--max_lines) {
			line->string = text_cut(string, width - indent);
			return;
		}
		line->string = take_line(&string, width - indent);
	}
}

static unsigned int count_lines(const struct screen *screen)
{
	const struct screen_entry *entry;
	const struct screen_list *list;
	unsigned int lines = 0;

	vec_for_each(list, &screen->lists) {
		lines += list->heading && list->entries.count;
		lines += list->shown && (list->hidden || list->omitted);
		vec_for_each(entry, &list->entries)
			lines += entry->shown;
	}
	return lines;
}

static void show_entry(struct screen_list *list, struct screen_entry *entry, unsigned int lines)
{
	entry->shown = min(lines, entry->lines.count);
	list->shown++;
	list->hidden -= entry->count;
}

static bool show_next_entry(const struct screen *screen, struct screen_list *list)
{
	struct screen_entry *entry, *next = NULL;
	struct screen_list before = *list;

	vec_for_each(entry, &list->entries)
		if (!entry->shown && entry->lines.count && (!next || entry->rank < next->rank))
			next = entry;
	if (!next || list->shown >= list->limit)
		return false;
	show_entry(list, next, next->needed);
	if (count_lines(screen) <= SCREEN_LINES)
		return true;
	next->shown = 0;
	*list = before;
	return false;
}

static void show_optional_text(const struct screen *screen)
{
	const struct screen_list *list;
	struct screen_entry *entry;

	vec_for_each(list, &screen->lists)
		vec_for_each(entry, &list->entries)
			if (entry->shown &&
			    count_lines(screen) + entry->lines.count - entry->shown <= SCREEN_LINES)
				entry->shown = entry->lines.count;
}

/* In each round every list may add one entry. */
static void share_room(struct screen *screen)
{
	struct screen_entry *entry;
	struct screen_list *list;
	bool grown = !screen->all;

	vec_for_each(list, &screen->lists)
		vec_for_each(entry, &list->entries)
			if (screen->all || !list->heading)
				show_entry(list, entry, UINT_MAX);
	while (grown) {
		grown = false;
		for (unsigned int turn = 0; turn < screen->lists.count; turn++)
			vec_for_each(list, &screen->lists)
				grown |= list->turn == turn && show_next_entry(screen, list);
		show_optional_text(screen);
	}
}

static void print_line(const struct line *line)
{
	printf("%*s", line->indent, "");
	print_styled(line->style, line->string);
	putchar('\n');
}

static void print_list(const struct screen_list *list)
{
	const char *hint = list->omitted ? "see a shorter time" : "see --all";
	u64 rest = list->hidden + list->omitted;
	const struct screen_entry *entry;

	if (!list->shown) {
		print_line(
			&(struct line){ 0, BOLD, text("%s %llu (%s)", list->heading, rest, hint) });
		return;
	}
	if (list->heading)
		print_line(&(struct line){ 0, BOLD, list->heading });
	vec_for_each(entry, &list->entries)
		for (unsigned int i = 0; i < entry->shown; i++)
			print_line(entry->lines.items[i]);
	if (rest)
		print_line(&(struct line){ 2, DIM, text("and %llu more (%s)", rest, hint) });
}

void screen_print(struct screen *screen)
{
	const struct screen_list *list;
	unsigned int blanks;
	bool spaced;

	share_room(screen);
	blanks = vec_count(list, &screen->lists, list->heading && list->entries.count);
	spaced = screen->all || count_lines(screen) + blanks <= SCREEN_LINES;
	vec_for_each(list, &screen->lists) {
		if (!list->entries.count)
			continue;
		if (spaced && list->heading)
			putchar('\n');
		print_list(list);
	}
}
