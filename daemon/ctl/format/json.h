/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Shorthands for JSON. Whatever is missing reads as empty, zero or false. */
#pragma once

#include "base/json-util.h"
#include "ctl/format/text.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static inline json_object *member(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static inline u64 number_of(json_object *object, const char *key)
{
	return json_get_number(object, key);
}

static inline bool flag_of(json_object *object, const char *key)
{
	return json_object_get_boolean(member(object, key));
}

static inline bool has_value(json_object *object, const char *key, const char *value)
{
	return gl_streq(json_get_string(object, key), value);
}

static inline const char *string_or(json_object *object, const char *key, const char *otherwise)
{
	return member(object, key) ? json_get_string(object, key) : otherwise;
}

static inline const char *id_of(json_object *object)
{
	return json_get_string(object, "id");
}

/* Adds a reference to @value, unless that is NULL. */
void json_share(json_object *object, const char *key, json_object *value);
/* The same for each of the given keys that @from has. */
void json_share_keys(json_object *to, json_object *from, const char *const *keys);

/* The first item whose @key has this value, or NULL. */
json_object *json_find(json_object *array, const char *key, const char *value);

/* The array or the object under @key, which is added if it is missing. */
json_object *list_at(json_object *object, const char *key);
json_object *object_at(json_object *object, const char *key);

/* Stops at the largest number. */
void add_to_number(json_object *object, const char *key, u64 more);
/* Adds one to the number under @key. Keys stay in the order in which they first came. */
void tally(json_object *counts, const char *key);
/* "7 ok, 1 failed", with @between after each number */
const char *tally_text(json_object *counts, const char *between);

/* An array of references to the objects in a list. */
json_object *json_array_of(const struct vec *objects);

/* "name (location)", or only the name if the location is empty. */
const char *place_text(const char *name, const char *location);
/* Such as "gpu 0000:05:00.0 (OAM 1)" */
const char *suspect_text(json_object *finding);
