/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a verb of gpulinkctl declares, and the parsers of its arguments. */
#pragma once

#include "ctl/format/output.h"

#define EXIT_USAGE 2

/*
 * One of @flag, @value and @list receives the option. Options may come before their verb, so
 * verbs that share a name or a letter must agree on whether it takes an argument.
 */
struct verb_option {
	const char *name;
	char letter;
	const char *argument; /* for the help; NULL for a flag. In brackets: a number, if any */
	const char *help;     /* NULL for another spelling of the one before */
	bool *flag;
	const char **value; /* empty if an optional argument is left out */
	struct vec *list;   /* of strings; may be repeated, and is split at commas */
};

struct verb {
	const char *name, *alias;
	const char *operands; /* for the help */
	const char *summary;
	const char *notes;		   /* for its own help; may be NULL */
	const struct verb_option *options; /* ends with an empty one; may be NULL */
	unsigned int min_operands, max_operands;
	bool takes_command; /* after "--", in command_words */
	int usage_status;   /* if it is not EXIT_USAGE */
	/* @operands ends with NULL. Returns the exit status. */
	int (*run)(char **operands);
};

/* NULL until the command line has named it. */
extern const struct verb *current_verb;
/* NULL if there is no command; otherwise not empty, and ends with NULL. */
extern char **command_words;

/* As fail(), with a pointer to the help and the verb's status for wrong usage. */
#define fail_usage(...) (fail(__VA_ARGS__), suggest_help())
int suggest_help(void);
/* A whole number that fits 32 bits. Returns 0, or the exit status after saying what is wrong. */
int number_argument(const char *what, const char *string, u64 *number);

/* Durations and moments are in microseconds, and spelled as in systemd.time(7). */

/* "90", "1.5h", "1h 30min". A bare number is seconds. */
bool duration_parse(const char *string, u64 *usec);
/* The same, of which 0 is refused. Returns 0, or the exit status after saying what is wrong. */
int duration_argument(const char *what, const char *string, u64 *usec);
/* As journalctl's --since; also "2h" for "-2h", and ISO 8601. NULL leaves @usec alone. */
int moment_argument(const char *option, const char *string, u64 *usec);

/* Whether the argument @next continues @string: "2" "h", "1h" "30min", "today" "8:00". */
bool duration_is_split(const char *string, const char *next);
bool moment_is_split(const char *string, const char *next);
