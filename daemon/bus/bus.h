/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The D-Bus interface, as docs/dbus.md describes it. */
#ifndef GPULINK_BUS_H
#define GPULINK_BUS_H

#include <systemd/sd-bus.h>

#include "bus/snapshot.h"
#include "manager.h"

#define BUS_NAME "org.gpulink1"
#define BUS_ROOT "/org/gpulink1"
#define MANAGER_INTERFACE BUS_NAME ".Manager"

int bus_new(struct manager *manager, struct bus **ret_bus);
void bus_free(struct bus *bus);
int bus_take_name(struct bus *bus);

/* NULL while listeners would not hear it under its name. */
sd_bus *bus_connection(const struct bus *bus);

void bus_announce_event(struct bus *bus, const struct event *event);
void bus_announce_store_id(struct bus *bus);

/* Signals the objects and properties that differ from the last call. */
void bus_announce_changes(struct bus *bus);

/* Replies to the callers of Release(), if the drivers are free or it has taken too long. */
void bus_answer_releases(struct manager *manager);
void bus_drop_releases(struct manager *manager);

/* Between the bus-*.c files */

int bus_method_acknowledge(sd_bus_message *call, void *manager, sd_bus_error *error);
int bus_method_accept_baseline(sd_bus_message *call, void *manager, sd_bus_error *error);
int bus_method_silence(sd_bus_message *call, void *manager, sd_bus_error *error);
int bus_method_reload(sd_bus_message *call, void *manager, sd_bus_error *error);
int bus_method_release(sd_bus_message *call, void *manager, sd_bus_error *error);
int bus_method_resume(sd_bus_message *call, void *manager, sd_bus_error *error);
int bus_method_place(sd_bus_message *call, void *manager, sd_bus_error *error);

#define BUS_DOMAIN "ssasasa{st}tt"

int bus_get_figure(sd_bus *bus, const char *path, const char *interface, const char *property,
		   sd_bus_message *reply, void *figure, sd_bus_error *error);
int bus_get_domains(sd_bus *bus, const char *path, const char *interface, const char *property,
		    sd_bus_message *reply, void *manager, sd_bus_error *error);
void bus_snap_domains(const struct node *node, struct snapshot *snapshot);

/* Reads the next argument as a subject; fails with NoSuchSubject. */
int bus_read_subject(sd_bus_message *call, const struct node *node, char subject[SUBJECT_SIZE],
		     sd_bus_error *error);

int bus_append_event(sd_bus_message *message, const struct event *event);

/* One kind of object. The manager, being alone, has no prefix, find, list or id. */
struct object_class {
	const char *prefix;
	const char *interface;
	const sd_bus_vtable *vtable;
	void *(*find)(const struct node *node, const char *id);
	void (*list)(const struct node *node, struct vec *objects);
	const char *(*id)(const void *object);
	/* Adds the values of the properties that emit changes, in the vtable's order. */
	void (*snap)(const void *object, struct snapshot *snapshot);
};

extern const struct object_class manager_class, device_class, link_class, path_class;

/* Defines a property's getter, from an expression in the object. */
#define BUS_GETTER(name, type, object, signature, value)                             \
	static int name(sd_bus *bus, const char *object_path, const char *interface, \
			const char *property, sd_bus_message *reply, void *userdata, \
			sd_bus_error *error)                                         \
	{                                                                            \
		const type *(object) = userdata;                                     \
                                                                                     \
		return sd_bus_message_append(reply, signature, value);               \
	}

#define BUS_CONSTANT SD_BUS_VTABLE_PROPERTY_CONST
#define BUS_EMITS SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE

/* The caller frees it. */
char *bus_object_path(const struct object_class *class, const char *id);

#endif
