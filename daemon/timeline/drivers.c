// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Words a change of a device's driver, and follows the drivers' modules and versions. */
#include "config/sysroot.h"
#include "timeline/private.h"

#define MAX_DRIVERS 32

/* Modules that are part of the kernel's source mostly have no version of their own. */
#define NO_VERSION "none"

static json_object *facts_of(const struct timeline *timeline, const char *driver)
{
	json_object *drivers = facts_section(timeline->facts, "drivers");

	json_object_object_foreach(drivers, oldest, facts)
		if (json_object_object_length(drivers) >= MAX_DRIVERS &&
		    !json_object_object_get(drivers, driver))
			json_object_object_del(drivers, oldest);
	return facts_section(drivers, driver);
}

/* A module is "going" before it lets go of its first device. */
static bool is_loaded(const struct timeline *timeline, const char *driver)
{
	char state[GL_TEXT_SIZE];

	return machine_read_module(timeline->node->config->sysroot, driver, "initstate", state) &&
	       !gl_streq(state, "going");
}

/* Returns whether that has changed. A driver that was never seen as a module is neither. */
static bool update_loaded(const struct timeline *timeline, const char *driver, bool loaded)
{
	json_object *facts = facts_of(timeline, driver);
	json_object *known = json_object_object_get(facts, "loaded");
	bool changed = known && json_object_get_boolean(known) != loaded;

	if (known || loaded)
		json_add_bool(facts, "loaded", loaded);
	return changed;
}

/* Leaves @version empty if the driver has none. Returns whether it is the first that is seen. */
static bool update_version(const struct timeline *timeline, const char *driver, bool watched,
			   char version[GL_TEXT_SIZE])
{
	json_object *facts = facts_of(timeline, driver);
	bool first = !json_object_object_get(facts, "version");
	_cleanup_(freep) char *head = NULL;
	struct fact_change found;
	const char *value;

	version[0] = '\0';
	machine_read_module(timeline->node->config->sysroot, driver, "version", version);
	/* The module may have gone since the device was read. */
	if (!version[0] && !is_loaded(timeline, driver))
		return false;
	value = version[0] ? version : NO_VERSION;
	if (!fact_update(timeline, facts, "version", value, watched, &found))
		return first;

	head = format_string("The version of the driver %s changed from %s to %s", driver,
			     found.old, value);
	change_add(timeline, NULL,
		   &(struct change){ "driver", "version", found.old, value, .head = head,
				     .timing = found.timing });
	return false;
}

void timeline_check_driver(const struct timeline *timeline, const char *driver)
{
	char version[GL_TEXT_SIZE];
	_cleanup_(freep) char *head = NULL;

	if (is_loaded(timeline, driver))
		update_loaded(timeline, driver, true);
	if (!update_version(timeline, driver, false, version) || !version[0])
		return;
	head = format_string("gpulink found version %s of the driver %s in use", version, driver);
	change_add(timeline, NULL,
		   &(struct change){ "driver", "version", .new = version, .head = head });
}

void timeline_change_driver(const struct timeline *timeline, const struct device *device,
			    const char *old, const char *new, enum timing timing)
{
	struct change change = { "driver", "driver", old, new, .timing = timing };
	_cleanup_(freep) char *head = NULL, *tail = NULL;
	bool had_driver = !gl_streq(old, NO_DRIVER);
	bool unloaded =
		had_driver && !is_loaded(timeline, old) && update_loaded(timeline, old, false);
	char version[GL_TEXT_SIZE];

	if (gl_streq(new, NO_DRIVER)) {
		change.rewords = unloaded;
		head = format_string("The driver %s %slet go of ", old,
				     unloaded ? "was unloaded, and " : "");
	} else {
		change.rewords = is_loaded(timeline, new) && update_loaded(timeline, new, true);
		update_version(timeline, new, timing == WATCHED, version);
		change.version = version;
		head = format_string("The driver %s%s%s %stook ", new, version[0] ? " " : "",
				     version, change.rewords ? "was loaded, and " : "");
		tail = format_string("%s%s%s", had_driver ? " from " : "", had_driver ? old : "",
				     device->info.state == GPULINK_DEVICE_STATE_PASSTHROUGH ?
					     " for a guest" :
					     "");
	}
	change.head = head;
	change.tail = tail;
	change_add(timeline, device, &change);
}

void timeline_reboot_drivers(const struct timeline *timeline)
{
	json_object_object_foreach(facts_section(timeline->facts, "drivers"), driver, facts)
		update_loaded(timeline, driver, is_loaded(timeline, driver));
}
