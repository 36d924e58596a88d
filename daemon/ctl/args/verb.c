// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/args/verb.h"

const struct verb *current_verb;
char **command_words;

int suggest_help(void)
{
	const struct verb *verb = current_verb;

	fprintf(stderr, "Try 'gpulinkctl %s'.\n", text_join(verb ? verb->name : "", " ", "--help"));
	return verb && verb->usage_status ? verb->usage_status : EXIT_USAGE;
}

int number_argument(const char *what, const char *string, u64 *number)
{
	*number = strtoull(string, NULL, 10);
	if (!string[0] || string[strspn(string, "0123456789")])
		return fail_usage("%s: '%s' is not a whole number.", what, string);
	return *number > U32_MAX ? fail_usage("%s: %s is too large.", what, string) : 0;
}
