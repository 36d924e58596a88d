// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "output/describe.h"

static json_object *describe_entry(const struct node *node, const struct announcement_entry *entry)
{
	struct target target = announcement_target(node, &entry->decoded);
	json_object *object = json_new(), *sources;

	json_add_number(object, "usec", entry->usec);
	json_add_string(object, "device", target.device ? target.device->record.id : "");
	json_add_known_string(object, "link", target.link ? target.link->id : "");
	json_add_string(object, "topic", entry->decoded.topic->name);
	json_add_string(object, "meaning", meaning_name(meaning_of(entry)));
	json_add_string(object, "cause", entry->decoded.cause);
	json_add_number(object, "count", entry->count);
	sources = json_add_array(object, "sources");
	for (enum announcer announcer = 0; announcer < ANNOUNCERS; announcer++)
		if (entry->announcers & BIT(announcer))
			json_append(sources, json_object_new_string(announcer_name(announcer)));
	return object;
}

void describe_announcements(const struct node *node, json_object *description)
{
	const struct announcements *announcements = &node->announcements;
	json_object *object = json_add(description, "announcements", json_new());
	json_object *coverage = json_add_array(object, "coverage");
	json_object *dropped = json_add(object, "dropped", json_new());
	json_object *recent = json_add_array(object, "recent");
	const struct announcement_entry *entry;

	for (unsigned int i = 0; i < CHANNELS; i++) {
		json_object *row = json_append(coverage, json_new());

		json_add_string(row, "source", channel_name(i));
		json_add_string(row, "status", announcements->channels[i].status);
		json_add_string(row, "detail", announcements->channels[i].detail);
	}
	for (enum announcer announcer = 0; announcer < ANNOUNCERS; announcer++)
		json_add_number(dropped, announcer_name(announcer),
				announcements->dropped[announcer]);
	vec_for_each(entry, &announcements->recent)
		if (entry->tallied)
			json_append(recent, describe_entry(node, entry));
}
