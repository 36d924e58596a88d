// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <math.h>

#include "explain/clue.h"

struct phrase {
	char text[96];
};

__printf(1, 2) static struct phrase phrase(const char *format, ...)
{
	struct phrase result;

	FORMAT_ARGUMENTS(result.text, format);
	return result;
}

static struct phrase number(double value)
{
	u64 whole;

	if (value >= 1e12)
		return phrase("%.1f trillion", value / 1e12);
	if (value >= 1e9)
		return phrase("%.1f billion", value / 1e9);
	whole = llround(value);
	if (whole >= 1000000)
		return phrase("%.1f million", value / 1e6);
	if (whole >= 1000)
		return phrase("%llu,%03llu", whole / 1000, whole % 1000);
	return value > 0 && !whole ? phrase("less than 1") : phrase("%llu", whole);
}

static struct phrase bytes(double value)
{
	static const char *const units[] = { "bytes", "kB", "MB", "GB", "TB", "PB" };
	size_t unit = 0;

	for (; value >= 999.5 && unit < ARRAY_SIZE(units) - 1; unit++)
		value /= 1000;
	return phrase("%.*f %s", unit && value < 10, value, units[unit]);
}

static struct phrase duration(double ms)
{
	if (ms < 120e3)
		return phrase("%.0f s", ms / 1e3);
	return ms < 120 * 60e3 ? phrase("%.0f min", ms / 60e3) : phrase("%.1f h", ms / 3600e3);
}

static struct phrase usual(const struct clue *clue)
{
	if (!clue->usual)
		return phrase("none");
	return sign_is_time(&clue->sign) ? duration(clue->usual) : number(clue->usual);
}

static struct phrase counted(const struct clue *clue)
{
	const char *words = clue->sign.words;

	if (sign_is_time(&clue->sign))
		return phrase("%s %s", duration(clue->count).text, words);
	/* Only drops and uncorrected errors are told singly, and those end in an s. */
	return phrase("%s%s %.*s", clue->at_least ? "at least " : "", number(clue->count).text,
		      (int)strlen(words) - (clue->count == 1), words);
}

const char *clue_reason(const struct clue *clue)
{
	if (clue->basis == BASIS_TRAFFIC)
		return "low-traffic";
	return clue->basis == BASIS_TOGETHER ? "all-siblings" : clue->sign.nature->reason;
}

static const char *verb(const struct clue *clue)
{
	return sign_is_time(&clue->sign) ? "spent" : "had";
}

static char *together(const struct clue *clue)
{
	if (!clue->risen)
		return format_string("It %s %s, and is only the worst of %u among %u siblings",
				     verb(clue), counted(clue).text, clue->fellows, clue->of);
	return format_string(
		"%u of %u siblings rose together, so look for a common cause; this one had %s, against %s at its past rate",
		clue->fellows, clue->of, counted(clue).text, usual(clue).text);
}

static char *comparison(const struct clue *clue, const struct clue *second)
{
	_cleanup_(freep) char *had = NULL;
	struct phrase others;

	if (clue->basis == BASIS_TRAFFIC)
		return format_string("It carried %s, against %s for a typical sibling",
				     bytes(clue->count).text, bytes(clue->usual).text);
	if (clue->basis == BASIS_TOGETHER)
		return together(clue);

	if (!second)
		had = format_string("It %s %s", verb(clue), counted(clue).text);
	else if (sign_is_time(&second->sign) == sign_is_time(&clue->sign))
		had = format_string("It %s %s and %s", verb(clue), counted(clue).text,
				    counted(second).text);
	else
		had = format_string("It %s %s and %s %s", verb(clue), counted(clue).text,
				    verb(second), counted(second).text);
	if (clue->basis == BASIS_ALONE)
		return format_string("%s, and has no sibling to be compared with", had);

	others = usual(clue);
	if (second && (clue->usual || second->usual))
		others = phrase("%s and %s", others.text, usual(second).text);
	return format_string("%s, against %s %s", had, others.text,
			     clue->basis == BASIS_PAST ? "at its own past rate" :
							 "for a typical sibling");
}

char *clue_sentence(const struct clue *clue, const struct clue *second, const char *far)
{
	_cleanup_(freep) char *text = comparison(clue, second);

	if (far)
		return format_string("%s; its other end, %s, stands out too.", text, far);
	return format_string("%s.", text);
}
