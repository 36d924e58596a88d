/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a verb of gpulinkctl declares, and what every verb may use. */
#ifndef GPULINK_CTL_VERB_H
#define GPULINK_CTL_VERB_H

#include "base/json-util.h"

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
	const struct verb_option *options; /* ends with an empty one; may be NULL */
	unsigned int min_operands, max_operands;
	int usage_status; /* if it is not EXIT_USAGE */
	/* @operands ends with NULL. Returns the exit status. */
	int (*run)(char **operands);
};

extern const struct verb verb_status, verb_links, verb_show, verb_topo, verb_top, verb_events,
	verb_check, verb_place, verb_baseline, verb_ack, verb_silence, verb_unsilence, verb_release,
	verb_resume, verb_reload, verb_report, verb_capture;

/* The options that every verb takes. */
extern struct common_options {
	bool json, user, no_legend, no_pager;
	const char *color, *timeout;
} common;

/* These write to standard error, and return the exit status. */
__printf(1, 2) int fail(const char *format, ...);
__printf(1, 2) int fail_usage(const char *format, ...);
/* A whole number that fits 32 bits. Returns 0, or the exit status after saying what is wrong. */
int number_argument(const char *what, const char *string, u64 *number);

#endif
