// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/duration.h"
#include "ctl/args/verb.h"

#define DIGITS "0123456789"

bool duration_parse(const char *string, u64 *usec)
{
	return !duration_from_text(string, USEC_PER_SEC, usec);
}

int duration_argument(const char *what, const char *string, u64 *usec)
{
	const char *cause = duration_from_text(string, USEC_PER_SEC, usec);

	if (cause)
		return fail_usage("%s: '%s' %s.", what, string, cause);
	return *usec ? 0 : fail_usage("%s must be longer than 0.", what);
}

bool duration_is_split(const char *string, const char *next)
{
	u64 usec, next_usec;

	if (!string[strspn(string, DIGITS ".")])
		return string[0] && duration_is_unit(next);
	return duration_parse(string, &usec) && !duration_from_text(next, 0, &next_usec) &&
	       next_usec && next_usec < usec;
}

static bool take_suffix(char *string, const char *suffix)
{
	if (!ends_with(string, suffix))
		return false;
	string[strlen(string) - strlen(suffix)] = '\0';
	return true;
}

static bool parse_relative(const char *string, u64 *usec)
{
	u64 now = now_usec(CLOCK_REALTIME), span = 0;
	char *copy = text("%s", string);
	bool ahead = copy[0] == '+' || take_suffix(copy, " left");

	if (copy[0] == '+' || copy[0] == '-')
		copy++;
	else if (!ahead && !take_suffix(copy, " ago") && !copy[strspn(copy, DIGITS ".")])
		return false;
	if (!gl_streq(copy, "now") && !duration_parse(copy, &span))
		return false;
	*usec = ahead ? now + span : now - min(now, span);
	return true;
}

/* Moves @string on, and changes @tm, only if the format matches. */
static bool take(const char **string, const char *format, struct tm *tm)
{
	struct tm parsed = *tm;
	const char *rest = strptime(*string, format, &parsed);

	if (rest) {
		*string = rest;
		*tm = parsed;
	}
	return rest;
}

static bool take_day(const char **string, struct tm *tm)
{
	static const char *const days[] = { "yesterday", "today", "tomorrow" };
	struct tm real;

	for (int i = 0; i < (int)ARRAY_SIZE(days); i++) {
		if (take(string, days[i], tm)) {
			tm->tm_mday += i - 1;
			return true;
		}
	}
	if (!take(string, "%a %Y-%m-%d", tm) && !take(string, "%Y-%m-%d", tm))
		return false;
	real = *tm;
	timegm(&real);
	return real.tm_mday == tm->tm_mday && real.tm_wday == tm->tm_wday && tm->tm_year >= 0;
}

static bool parse_absolute(const char *string, u64 *usec)
{
	time_t seconds = time(NULL);
	struct tm tm, zone = {};
	const char *start = string;
	u64 fraction = 0;
	bool dated, timed;

	if (strstr(string, "UTC"))
		gmtime_r(&seconds, &tm);
	else
		localtime_r(&seconds, &tm);
	tm.tm_hour = tm.tm_min = tm.tm_sec = 0;
	tm.tm_isdst = -1;

	dated = take_day(&string, &tm);
	if (!dated && string != start)
		return false;
	string += dated && *string == 'T';
	/* Only seconds have a fraction: 05:00.0 is a device. */
	timed = take(&string, " %H:%M:%S", &tm);
	if (timed && *string == '.') {
		int length = 1 + (int)strspn(string + 1, DIGITS);

		duration_parse(text("0%.*s", length, string), &fraction);
		string += length;
	}
	timed = timed || take(&string, " %H:%M", &tm);
	/* The end of 2026-01-31-08:00 would pass for an offset. */
	if (!timed && *string == '-')
		return false;
	if (take(&string, " UTC", &zone) || take(&string, " %z", &zone))
		seconds = timegm(&tm) - zone.tm_gmtoff;
	else
		seconds = mktime(&tm);
	*usec = seconds < 0 ? 0 : seconds * USEC_PER_SEC + fraction;
	return (dated || timed) && !*string;
}

static bool moment_parse(const char *string, u64 *usec)
{
	if (string[0] == '@')
		return duration_parse(string + 1, usec);
	return parse_relative(string, usec) || parse_absolute(string, usec);
}

bool moment_is_split(const char *string, const char *next)
{
	u64 usec;

	return next[0] && next[0] != '-' && moment_parse(text("%s %s", string, next), &usec);
}

int moment_argument(const char *option, const char *string, u64 *usec)
{
	const char *span;

	if (!string || moment_parse(string, usec))
		return 0;
	span = string + strspn(string, "+-");
	if (duration_is_unit(span + strspn(span, DIGITS ". ")))
		return duration_argument(option, span, usec);
	return fail_usage("%s: '%s' is not a time such as '2026-01-31 08:00', today or -2h.",
			  option, string);
}
