// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the steps of a trial's verdict share. */
#include <ctype.h>

#include "verify/private.h"

static bool worsen(struct outcome *outcome, enum result result, const char *why)
{
	if (outcome->result >= result)
		return false;
	free(outcome->why);
	*outcome = (struct outcome){ .result = result, .why = must(strdup(why)) };
	return true;
}

void outcome_set(struct outcome *outcome, enum result result, const char *format, ...)
{
	char why[MESSAGE_SIZE];

	FORMAT_ARGUMENTS(why, format);
	worsen(outcome, result, why);
}

/* A fault that drains the node must not hide behind one that only warns. */
bool outcome_fail(struct outcome *outcome, bool critical, const char *why)
{
	if (critical && !outcome->critical)
		outcome->result = RESULT_PASS;
	if (!worsen(outcome, RESULT_FAIL, why))
		return false;
	outcome->critical = critical;
	return true;
}

void outcome_disprove(struct outcome *outcome, enum disproof disproof, const char *format, ...)
{
	char why[MESSAGE_SIZE];

	FORMAT_ARGUMENTS(why, format);
	if (!outcome_fail(outcome, disproof_is_critical(disproof), why))
		return;
	outcome->disproved = true;
	outcome->disproof = disproof;
}

void outcome_sentence(const struct outcome *outcome, const char *what, char text[MESSAGE_SIZE])
{
	const char *why = outcome->why;

	if (strncmp(why, "It ", 3) == 0)
		snprintf(text, MESSAGE_SIZE, "%s %s", what, why + 3);
	else
		snprintf(text, MESSAGE_SIZE, "%s: %c%s", what, tolower(why[0]), why + 1);
}

struct entrant *entrant_find(const struct vec *entrants, const char *id)
{
	struct entrant *entrant;

	return vec_find(entrant, entrants, gl_streq(entrant->id, id));
}

u64 entrant_growth(const struct entrant *entrant, const struct counters *counters,
		   unsigned int counter)
{
	u64 first = entrant->first[counter], last = counters->total[counter];

	return first == GL_ABSENT || last == GL_ABSENT || last < first ? GL_ABSENT : last - first;
}

static int compare_values(const void *a, const void *b)
{
	return ORDER(*(const u64 *)a, *(const u64 *)b);
}

u64 upper_quartile(u64 *values, unsigned int count)
{
	qsort(values, count, sizeof(*values), compare_values);
	return count ? values[3 * count / 4] : 0;
}
