// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <strings.h>

#include "base/duration.h"
#include "base/util.h"

#define BLANKS " \t"
#define YEAR_USEC (36525 * DAY_USEC / 100)

static const u64 max_usec = 10000 * YEAR_USEC;

static const struct {
	const char *names[5];
	u64 usec;
} units[] = {
	{ { "us", "usec" }, 1 },
	{ { "ms", "msec" }, USEC_PER_MSEC },
	{ { "s", "sec", "secs", "second", "seconds" }, USEC_PER_SEC },
	{ { "m", "min", "mins", "minute", "minutes" }, 60 * USEC_PER_SEC },
	{ { "h", "hr", "hrs", "hour", "hours" }, HOUR_USEC },
	{ { "d", "day", "days" }, DAY_USEC },
	{ { "w", "wk", "wks", "week", "weeks" }, 7 * DAY_USEC },
	{ { "mo", "month", "months" }, YEAR_USEC / 12 },
	{ { "y", "yr", "yrs", "year", "years" }, YEAR_USEC },
};

static u64 unit_usec(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (size_t j = 0; j < ARRAY_SIZE(units[i].names) && units[i].names[j]; j++)
			if (strcasecmp(units[i].names[j], name) == 0)
				return units[i].usec;
	return 0;
}

bool duration_is_unit(const char *word)
{
	return unit_usec(word);
}

/* One letter is wrong, missing or extra, or two neighbours are swapped. */
static bool is_misspelling(const char *word, const char *name)
{
	while (*word && tolower((unsigned char)*word) == *name) {
		word++;
		name++;
	}
	if (!*word || !*name)
		return strlen(word) + strlen(name) == 1;
	if (tolower((unsigned char)word[1]) == name[0] &&
	    tolower((unsigned char)word[0]) == name[1] && strcasecmp(word + 2, name + 2) == 0)
		return true;
	return strcasecmp(word + 1, name + 1) == 0 || strcasecmp(word + 1, name) == 0 ||
	       strcasecmp(word, name + 1) == 0;
}

bool duration_resembles_unit(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (size_t j = 0; j < ARRAY_SIZE(units[i].names) && units[i].names[j]; j++)
			/* Nearly any short word is one letter from an abbreviation. */
			if (strlen(units[i].names[j]) > 3 &&
			    is_misspelling(word, units[i].names[j]))
				return true;
	return false;
}

/* Returns a copy of the first @len bytes of *@text, and skips them and any blanks after them. */
static char *take(const char **text, size_t len)
{
	char *taken = must(strndup(*text, len));

	*text += len + strspn(*text + len, BLANKS);
	return taken;
}

static size_t count_letters(const char *text)
{
	size_t count = 0;

	while (isalpha((unsigned char)text[count]))
		count++;
	return count;
}

const char *duration_from_text(const char *text, u64 default_usec, u64 *ret_usec)
{
	double total = 0;
	bool first = true;

	text += strspn(text, BLANKS);
	do {
		_cleanup_(freep) char *digits = take(&text, strspn(text, "0123456789."));
		bool bare = first && !*text;
		_cleanup_(freep) char *name = take(&text, count_letters(text));
		u64 unit = bare ? default_usec : unit_usec(name);
		char *end;
		double number = strtod(digits, &end);

		if (end == digits || *end)
			return "is not a duration such as 90s, 10min or 2h";
		/* systemd reads "M" as months, but most people mean minutes. */
		if (gl_streq(name, "M"))
			return "is not a duration: M may be minutes or months, so write min or month";
		/* Require a unit: the 30 in "1h30" is not meant as seconds. */
		if (!unit && !(bare && number == 0))
			return "is not a duration: each number needs one of the units ms, s, min, h and d";
		total += number * (double)unit;
		if (total > (double)max_usec)
			return "is not a duration of 10000 years or less";
		first = false;
	} while (*text);
	*ret_usec = (u64)(total + 0.5);
	return NULL;
}
