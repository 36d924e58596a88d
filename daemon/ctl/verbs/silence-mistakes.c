// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <strings.h>

#include "base/duration.h"
#include "ctl/client/resolve.h"
#include "ctl/verbs/silence-mistakes.h"
#include "ctl/format/text.h"
#include "ctl/args/times.h"
#include "ctl/args/verb.h"

#define DIGITS "0123456789"
/* A ticket has so many digits in a row, and a GPU's index or the 30 of "1h 30" has fewer. */
#define TICKET_DIGITS 3

static bool is_number(const char *word)
{
	return word[0] && !word[strspn(word, DIGITS)];
}

static bool has_ticket_number(const char *word)
{
	for (; *word; word++)
		if (strspn(word, DIGITS) >= TICKET_DIGITS)
			return true;
	return false;
}

static bool may_be_duration(const char *word, const char *next)
{
	u64 usec;

	if (is_number(word))
		return !has_ticket_number(word) || (next && duration_is_unit(next));
	return duration_parse(word, &usec) ||
	       (isdigit((unsigned char)word[0]) && duration_is_unit(word + strspn(word, DIGITS)));
}

int refuse_duration_in_reason(const char *duration, char **words)
{
	if (!words[0])
		return 0;
	if (duration_is_unit(words[0]) && duration_is_split(duration, words[0]))
		return fail_usage("'%s %s' is two arguments. Write the duration as one: %s%s",
				  duration, words[0], duration, words[0]);
	if (!duration[strspn(duration, DIGITS ".")] && duration_resembles_unit(words[0]))
		return fail_usage(
			"'%s' may be a unit, but '%s' alone means seconds. Write the duration as one word with its unit, such as %sh or %ss.",
			words[0], duration, duration, duration);
	if (!may_be_duration(words[0], words[1]))
		return 0;
	if (is_number(duration) && !is_number(words[0]))
		return fail_usage(
			"'%s' and '%s' are both durations. A GPU is named by its address, or by its label in 'gpulinkctl topo', such as GPU%s.",
			duration, words[0], duration);
	return fail_usage(
		"'%s' after the duration '%s' would start the reason. Write the ID first and the duration as one word, such as 1h30min; or use --reason.",
		words[0], duration);
}

/* Also one that the node lacks, and "GPU 5". */
static bool is_gpu_label(const char *word, const char *next)
{
	if (strncasecmp(word, "GPU", 3) != 0)
		return false;
	word += 3 + strspn(word + 3, "-#");
	return isdigit((unsigned char)(*word ? *word : next[0]));
}

/* Every id has a digit, and few reasons start with one unless it is a ticket's. */
static bool resembles_id(const char *word)
{
	return strpbrk(word, DIGITS) && !strstr(word, "://") &&
	       (!has_ticket_number(word) || strchr(word, ':') || strncasecmp(word, "GPU-", 4) == 0);
}

static const char *without_punctuation(const char *word)
{
	size_t len;

	word += strspn(word, "(");
	len = strlen(word);
	while (len && strchr(".,:;)", word[len - 1]))
		len--;
	return text("%.*s", (int)len, word);
}

int refuse_id_in_reason(const struct view *view, const char *duration, char **words)
{
	const char *reason = "";
	bool first = true;
	char *rest;

	for (; *words; words++)
		reason = text_join(reason, " ", *words);
	for (rest = text("%s", reason); rest; first = false) {
		const char *word = without_punctuation(strsep(&rest, " "));

		if (view_resolve(view, word) || is_gpu_label(word, rest ?: "") ||
		    (first && resembles_id(word)))
			return fail_usage(
				"'%s' looks like an ID, but the whole node would be silenced. Write 'silence ID %s REASON', with 'node' as the ID if that is meant.",
				word, duration);
	}
	return 0;
}

int refuse_index_as_duration(const struct view *view, const char *duration)
{
	if (!is_number(duration) ||
	    !view_resolve(view, text("GPU%lu", strtoul(duration, NULL, 10))))
		return 0;
	return fail_usage(
		"'%s' may be a GPU or a number of seconds. Write 'silence GPU%s DURATION REASON', or %ss.",
		duration, duration, duration);
}
