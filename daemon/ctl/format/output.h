/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writing for people. Text is cleaned here, so verbs may pass on whatever the daemon gave them. */
#pragma once

#include "ctl/format/json.h"

/* The options that every verb takes. */
extern struct common_options {
	bool json, user, no_legend, no_pager;
	const char *color, *timeout;
} common;

enum style {
	PLAIN,
	BOLD,
	DIM,
	GOOD,
	WARN,
	BAD
};

/* False if @color is none of auto, always and never. */
bool output_set_color(const char *color);
/* Turns colour off, and sends standard output to @path unless NULL. Returns an exit status. */
int output_to_file(const char *path);

/* Writes to standard error, and returns EXIT_FAILURE. */
__printf(1, 2) int fail(const char *format, ...);

/* Of the terminal, or from $COLUMNS; else @otherwise. */
unsigned int output_width(unsigned int otherwise);
#define DEFAULT_WIDTH 80
#define UNLIMITED_WIDTH 100000
/* The terminal is narrower than output_width(), so lines that seem to fit will wrap. */
bool output_exceeds_terminal(void);
/* Of the terminal; UINT_MAX if there is none. */
unsigned int output_height(void);

/* For a health, a severity or a state. */
enum style style_of(const char *word);
/* NULL for PLAIN, and while colour is off. */
const char *style_escape(enum style style);

void print_styled(enum style style, const char *string);
/* Finishes a line that has reached @column, and goes on at @indent where it has to wrap. */
void print_wrapped(unsigned int column, unsigned int indent, unsigned int width, enum style style,
		   const char *string);
void print_paragraph(unsigned int indent, enum style style, const char *string);
/* The lines that it would take, without an indent */
unsigned int paragraph_height(const char *string);
/* An indented item of a list, which is indented further where it wraps. */
void print_item(const char *string);
void print_heading(const char *string);
/* "label: value", with the colon at @colon. Nothing if @value is empty. */
#define COLON 9 /* in the summary of the node */
void print_field(unsigned int colon, const char *label, enum style style, const char *value);

/* Indented on a terminal, and otherwise on one line. */
void print_json(json_object *object);
void print_json_line(json_object *object);
/* Prints { @key: @objects }, and returns the exit status. */
int print_json_list(const char *key, const struct vec *objects);
/* Prints @sentence, or with --json { @key: @value, until_usec }. Returns the exit status. */
int print_outcome(const char *key, bool value, u64 until_usec, const char *sentence);
