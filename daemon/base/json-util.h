/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include <sys/utsname.h>

#include <json.h>

#include <gpulink/names.h>
#include <gpulink/report.h>

#include "base/util.h"

static inline void json_putp(json_object **object)
{
	json_object_put(*object);
}

static inline json_object *json_new(void)
{
	return must(json_object_new_object());
}

static inline json_object *json_add(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, must(value));
	return value;
}

static inline json_object *json_append(json_object *array, json_object *value)
{
	json_object_array_add(array, must(value));
	return value;
}

static inline void json_add_string(json_object *object, const char *key, const char *value)
{
	json_add(object, key, json_object_new_string(value));
}

static inline void json_add_number(json_object *object, const char *key, u64 value)
{
	json_add(object, key, json_object_new_uint64(value));
}

static inline void json_add_bool(json_object *object, const char *key, bool value)
{
	json_add(object, key, json_object_new_boolean(value));
}

static inline void json_add_known_string(json_object *object, const char *key, const char *value)
{
	if (value[0])
		json_add_string(object, key, value);
}

static inline void json_add_known_number(json_object *object, const char *key, u64 value)
{
	if (value)
		json_add_number(object, key, value);
}

static inline void json_add_index(json_object *object, const char *key, u32 value)
{
	if (value != GL_NO_INDEX)
		json_add_number(object, key, value);
}

static inline json_object *json_add_array(json_object *object, const char *key)
{
	return json_add(object, key, json_object_new_array());
}

/* Empty if the key is missing. */
static inline const char *json_get_string(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

/* 0 if the key is missing. */
static inline u64 json_get_number(json_object *object, const char *key)
{
	return json_object_get_uint64(json_object_object_get(object, key));
}

static inline size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

#define json_for_each(item, array)                                                               \
	for (size_t _i_##item = 0; _i_##item < length_of(array) &&                               \
				   ((item) = json_object_array_get_idx(array, _i_##item), true); \
	     _i_##item++)

static inline void json_add_hostname(json_object *object)
{
	struct utsname host;

	uname(&host);
	gl_make_printable(host.nodename);
	json_add_string(object, "hostname", host.nodename);
}

/* Valid until @object changes or is put. */
static inline const char *json_text(json_object *object)
{
	return json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN |
							      JSON_C_TO_STRING_NOSLASHESCAPE);
}
