// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/sections/sections.h"

u64 event_closes(json_object *event)
{
	return number_of(member(event, "details"), "closes");
}

bool event_opens_problem(json_object *event)
{
	return !has_value(event, "severity", "info");
}

void note_incident(json_object *incidents, json_object *event)
{
	u64 closes = event_closes(event);
	u64 incident = number_of(member(event, "details"), "incident")	  ?:
			       number_of(incidents, text("%llu", closes)) ?:
									    closes;

	json_add_known_number(event, "incident", incident);
	if (event_opens_problem(event))
		json_add_number(incidents, json_get_string(event, "sequence"), incident);
}

/* In a pipe an event is one line, whatever its length. */
void print_event(json_object *event, unsigned int indent, bool with_incident)
{
	const char *level = json_get_string(event, "severity"),
		   *kind = json_get_string(event, "kind");
	const char *message = json_get_string(event, "message");
	const char *cause = json_get_string(member(event, "details"), "cause");
	unsigned int width = output_width(UNLIMITED_WIDTH);

	printf("%*s%s ", indent, "", moment_text(number_of(event, "usec")));
	print_styled(event_closes(event) ? GOOD : style_of(level), text("%-8s %s", level, kind));
	if (with_incident && member(event, "incident"))
		printf(" (incident %llu)", number_of(event, "incident"));
	if (cause[0] && !strstr(message, cause))
		message = text("%s (%s)", message, cause);
	if (width == UNLIMITED_WIDTH)
		fputs(": ", stdout);
	else
		printf("\n%*s", indent + 4, "");
	print_wrapped(indent + 4, indent + 4, width, PLAIN, message);
}
