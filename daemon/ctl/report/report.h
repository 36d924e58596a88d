/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A report is gathered as the JSON that --json prints, and its text is made from that. */
#pragma once

#include "ctl/report/scope.h"

/* gather.c. If it returns NULL, client_fail() says why. */
json_object *report_gather(const struct scope *scope, u64 since_usec);

#define PAST_FINDINGS "Past findings and growth"

/* Tells the reader what is missing from the report, and why. */
static inline void report_lacks(json_object *report, const char *what, const char *why)
{
	json_object *item = json_append(list_at(report, "lacking"), json_new());

	json_add_string(item, "what", what);
	json_add_string(item, "why", why);
}

/* parts.c. Adds the devices, links and paths. Needs the events. False if a call fails. */
bool report_add_parts(json_object *report, const struct scope *scope);

static inline bool is_removed(json_object *part)
{
	return has_value(part, "state", "removed");
}

/* findings.c. Adds the findings, the suspects and the growth. Needs the events and problems. */
void report_add_findings(json_object *report, const struct scope *scope, u64 since_usec);

/* kernel.c. Adds the decoded lines and the journal's. Needs the events. @sysroot may be NULL. */
void report_add_log(json_object *report, const struct scope *scope, u64 since_usec);
void report_add_journal(json_object *report, const struct scope *scope, u64 since_usec,
			const char *sysroot);

/* verifications.c. False if the call fails. */
bool report_add_verifications(json_object *report, const struct scope *scope, u64 since_usec);

/* print-verifications.c */
void report_print_verification(json_object *record, bool of_node);

/* print.c. @changes is the answer of ListChanges(). */
void report_print(json_object *report, const struct scope *scope, json_object *changes);
