/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the timeline's files share. The stored facts have these members:
 *
 *	boot_id, kernel, version  of the last boot that was noted, and of gpulink
 *	released_until_ns	  the end of a release that has been noted
 *	log_position		  the kernel's first record that has not been dealt with
 *	listed			  the readers that have ever listed their devices
 *	node, devices		  the facts of the node, and those of each device by its id
 *	drivers			  each driver's version, and whether it is loaded
 *	held			  changes that more devices may yet join
 *	resets			  the last reset of each device in this boot
 */
#pragma once

#include "timeline/timeline.h"
#include "model/fact.h"

struct timeline {
	struct node *node;
	json_object *facts;
	struct vec *notes;
};

/* Unless a change was watched, its note has the time at which it was found. */
enum timing {
	WATCHED,
	UNWATCHED,
	ACROSS_REBOOT,
};

/* Its message is @head, the devices, and @tail. All but @kind, @what and @head are optional. */
struct change {
	const char *kind, *what;
	const char *old, *new, *version;
	const char *head, *tail;
	bool rewords; /* its message replaces that of the devices before it */
	enum timing timing;
	s64 age_ns;
};

/* Notes @change in one note for all devices that make it. A NULL @device is the node. */
void change_add(const struct timeline *timeline, const struct device *device,
		const struct change *change);
/* Notes the changes that no more devices will join, or with @all every one. */
void changes_release(const struct timeline *timeline, bool all);

struct fact_change {
	char old[FACT_SIZE];
	enum timing timing;
};

/* Stores @value as the fact @name in @facts. If it has changed, fills in @ret and returns true. */
bool fact_update(const struct timeline *timeline, json_object *facts, const char *name,
		 const char *value, bool watched, struct fact_change *ret);

void timeline_follow_facts(const struct timeline *timeline);
void timeline_follow_resets(const struct timeline *timeline);
void timeline_follow_kernel(const struct timeline *timeline);
/* Notes the repeats of kernel lines that have only been counted so far. */
void timeline_flush_kernel(const struct timeline *timeline);

#define NO_DRIVER "none"

/* The driver @old has given way to @new. Either may be NO_DRIVER. */
void timeline_change_driver(const struct timeline *timeline, const struct device *device,
			    const char *old, const char *new, enum timing timing);
/* Reads the version of a driver that has kept a device, as far as could be seen. */
void timeline_check_driver(const struct timeline *timeline, const char *driver);
void timeline_reboot_drivers(const struct timeline *timeline);

/* Takes a sign that a reset of @device began @age_ns ago or, if @ended, was done then. */
void timeline_take_reset(const struct timeline *timeline, const struct device *device, s64 age_ns,
			 bool ended);

/* Virtual functions outside the fabric come and go with every container. */
static inline bool timeline_ignores(const struct device *device)
{
	return device->excluded || (device_is_outside_fabric(device) &&
				    device->info.flags & GPULINK_REPORT_FLAGS_VIRTUAL);
}

/* Finds or creates a member. The store may be damaged, so one of another type is replaced. */
static inline json_object *facts_section(json_object *facts, const char *key)
{
	json_object *section = json_object_object_get(facts, key);

	return json_object_is_type(section, json_type_object) ? section :
								json_add(facts, key, json_new());
}

/* 0 if the key is missing. */
static inline s64 facts_number(json_object *facts, const char *key)
{
	return json_object_get_int64(json_object_object_get(facts, key));
}
