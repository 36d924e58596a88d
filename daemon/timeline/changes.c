// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A driver takes its GPUs one after another, and that should be one note. So a change is held until
 * all devices of that model have made it, or no more follow. It is held among the facts, since
 * those already have the new value, and a kill would otherwise lose it.
 */
#include "timeline/private.h"

/* A driver takes some seconds over each GPU. */
#define GATHER_NS (10 * NSEC_PER_SEC)

static const char *plural_of(u32 kind)
{
	if (kind == GPULINK_KIND_GPU)
		return "GPUs";
	if (kind == GPULINK_KIND_SWITCH)
		return "switches";
	return kind == GPULINK_KIND_NIC ? "NICs" : "devices";
}

static void note_change(const struct timeline *timeline, json_object *held)
{
	const char *devices = json_get_string(held, "devices"), *when = "";
	s64 count = facts_number(held, "count"), timing = facts_number(held, "timing");
	_cleanup_(freep) char *several =
		format_string("%lld %s", count, plural_of(facts_number(held, "device_kind")));

	if (timing == UNWATCHED)
		when = ", at some time while gpulink was not looking";
	else if (timing == ACROSS_REBOOT)
		when = ", since the previous boot";
	note_add(timeline->notes, facts_number(held, "usec"), json_get_string(held, "kind"),
		 count > 1 ? "" : devices,
		 DETAILS(text_detail("what", json_get_string(held, "what")),
			 known_detail("old", json_get_string(held, "old")),
			 known_detail("new", json_get_string(held, "new")),
			 known_detail("version", json_get_string(held, "version")),
			 known_detail("devices", devices),
			 known_detail("untimed", timing == UNWATCHED	 ? "unwatched" :
						 timing == ACROSS_REBOOT ? "reboot" :
									   "")),
		 "%s%s%s%s", json_get_string(held, "head"), count > 1 ? several : devices,
		 json_get_string(held, "tail"), when);
}

static json_object *hold(const struct timeline *timeline, const char *key,
			 const struct device *device, const struct change *change)
{
	json_object *held = json_add(facts_section(timeline->facts, "held"), key, json_new());
	const struct node *node = timeline->node;
	const struct device *other;

	json_add_string(held, "kind", change->kind);
	json_add_string(held, "what", change->what);
	json_add_string(held, "old", change->old ?: "");
	json_add_string(held, "new", change->new ?: "");
	json_add_string(held, "version", change->version ?: "");
	json_add_number(held, "timing", change->timing);
	json_add_number(held, "usec", node_wall_usec(node, node->time.now_ns - change->age_ns));
	if (!device)
		return held;
	json_add_number(held, "device_kind", device->record.kind);
	json_add_number(held, "peers",
			vec_count(other, &node->devices,
				  !timeline_ignores(other) &&
					  other->record.kind == device->record.kind &&
					  other->record.vendor == device->record.vendor &&
					  other->record.product == device->record.product));
	return held;
}

static bool can_join(json_object *held, const char *id, s64 at_ns)
{
	return id[0] && !strstr(json_get_string(held, "devices"), id) &&
	       llabs(at_ns - facts_number(held, "last_ns")) < GATHER_NS;
}

void change_add(const struct timeline *timeline, const struct device *device,
		const struct change *change)
{
	const char *id = device ? device->record.id : "", *earlier;
	s64 at_ns = timeline->node->time.now_ns - change->age_ns;
	_cleanup_(freep) char *devices = NULL;
	_cleanup_(freep) char *key = format_string("%s %u %u %s>%s", change->what, change->timing,
						   device ? device->record.kind : 0,
						   change->old ?: "", change->new ?: "");
	json_object *held = json_object_object_get(facts_section(timeline->facts, "held"), key);

	if (!json_object_is_type(held, json_type_object)) {
		held = hold(timeline, key, device, change);
	} else if (!can_join(held, id, at_ns)) {
		note_change(timeline, held);
		held = hold(timeline, key, device, change);
	}

	earlier = json_get_string(held, "devices");
	if (!earlier[0] || change->rewords) {
		json_add_string(held, "head", change->head);
		json_add_string(held, "tail", change->tail ?: "");
	}
	devices = format_string("%s%s%s", earlier, earlier[0] ? " " : "", id);
	json_add_string(held, "devices", devices);
	json_add_number(held, "count", facts_number(held, "count") + 1);
	json_add(held, "last_ns", json_object_new_int64(at_ns));
}

void changes_release(const struct timeline *timeline, bool all)
{
	json_object *changes = facts_section(timeline->facts, "held");

	json_object_object_foreach(changes, key, held) {
		if (!all && facts_number(held, "count") < facts_number(held, "peers") &&
		    llabs(timeline->node->time.now_ns - facts_number(held, "last_ns")) < GATHER_NS)
			continue;
		if (json_get_string(held, "kind")[0])
			note_change(timeline, held);
		json_object_object_del(changes, key);
	}
}
