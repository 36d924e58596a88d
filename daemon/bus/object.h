/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A class of objects lists each property once, as P(object, Name, type, signalling, value). Its
 * getters, its vtable and its snapshot function are expanded from that list.
 */
#pragma once

#include <systemd/sd-bus.h>

#include "model/node.h"
#include "cost/bandwidth.h"

/* The last signalled values of an object. It is renewed after every judgement, so it has hashes. */
struct snapshot {
	char id[SUBJECT_SIZE];
	u64 hashes[];
};

/* The manager is the only one of its class, and has no prefix, find, list or id. */
struct object_class {
	const char *prefix, *interface;
	const sd_bus_vtable *vtable;
	size_t vtable_size;
	void *(*find)(const struct node *node, const char *id);
	void (*list)(const struct node *node, struct vec *objects);
	size_t id_offset;
	/* Renews @hashes, and appends the names of the properties that differ to @changed. */
	void (*snapshot)(const void *object, u64 *hashes, struct vec *changed);
};

/* The caller frees it. */
char *bus_object_path(const struct object_class *class, const char *id);

/* Each type has a signature, a way to append a value, and a hash if it is ever signalled. */
#define BUS_TYPE_string "s"
#define BUS_TYPE_i32 "i"
#define BUS_TYPE_u32 "u"
#define BUS_TYPE_u64 "t"
#define BUS_TYPE_counters "a{st}"
#define BUS_TYPE_figure "a{st}"
#define BUS_DOMAIN "ssasasa{st}tt"
#define BUS_TYPE_domains "a(" BUS_DOMAIN ")"

#define bus_append_string(message, value) sd_bus_message_append(message, "s", value)
#define bus_append_i32(message, value) sd_bus_message_append(message, "i", (int)(value))
#define bus_append_u32(message, value) sd_bus_message_append(message, "u", (u32)(value))
#define bus_append_u64(message, value) sd_bus_message_append(message, "t", (u64)(value))
int bus_append_counters(sd_bus_message *message, const struct counters *counters);
int bus_append_figure(sd_bus_message *message, const struct figure *figure);
int bus_append_domains(sd_bus_message *message, const struct node *node);
int bus_append_device_ids(sd_bus_message *message, const struct vec *devices);
int bus_append_event(sd_bus_message *message, const struct event *event);

#define bus_hash_i32(value) (value)
#define bus_hash_u32(value) (value)
#define bus_hash_u64(value) (value)
u64 bus_hash_string(const char *string);
u64 bus_hash_figure(const struct figure *figure);
u64 bus_hash_domains(const struct node *node);

/* How a change is signalled. A MANUAL property is left out of the snapshot. */
#define BUS_FLAGS_CONST SD_BUS_VTABLE_PROPERTY_CONST
#define BUS_FLAGS_SILENT 0
#define BUS_FLAGS_MANUAL SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE
#define BUS_FLAGS_EMITS SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE
#define BUS_COMPARE_CONST(name, hash)
#define BUS_COMPARE_SILENT(name, hash)
#define BUS_COMPARE_MANUAL(name, hash)
#define BUS_COMPARE_EMITS(name, hash) bus_compare(hashes++, hash, name, changed);

void bus_compare(u64 *stored, u64 hash, const char *name, struct vec *changed);

#define BUS_GETTER(object, name, type, signalling, value)                                        \
	static int get_##object##_##name(sd_bus *connection, const char *object_path,            \
					 const char *interface, const char *property,            \
					 sd_bus_message *reply, void *data, sd_bus_error *error) \
	{                                                                                        \
		const struct object *(object) = data;                                            \
                                                                                                 \
		return bus_append_##type(reply, value);                                          \
	}

#define BUS_COMPARE(object, name, type, signalling, value) \
	BUS_COMPARE_##signalling(#name, bus_hash_##type(value))

#define BUS_PROPERTY(object, name, type, signalling, value) \
	SD_BUS_PROPERTY(#name, BUS_TYPE_##type, get_##object##_##name, 0, BUS_FLAGS_##signalling),

/* Defines the getters, and snapshot_OBJECT(). */
#define BUS_DEFINE_PROPERTIES(object, PROPERTIES)                                         \
	PROPERTIES(BUS_GETTER)                                                            \
	static void snapshot_##object(const void *data, u64 *hashes, struct vec *changed) \
	{                                                                                 \
		const struct object *(object) = data;                                     \
                                                                                          \
		PROPERTIES(BUS_COMPARE)                                                   \
	}
