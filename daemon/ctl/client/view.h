/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The node as Describe() gives it. Whatever is missing reads as empty, zero or false. */
#ifndef GPULINK_CTL_VIEW_H
#define GPULINK_CTL_VIEW_H

#include "base/json-util.h"

static inline json_object *member(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static inline u64 number_of(json_object *object, const char *key)
{
	return json_object_get_uint64(member(object, key));
}

static inline bool flag_of(json_object *object, const char *key)
{
	return json_object_get_boolean(member(object, key));
}

static inline bool has_value(json_object *object, const char *key, const char *value)
{
	return gl_streq(json_get_string(object, key), value);
}

static inline const char *id_of(json_object *object)
{
	return json_get_string(object, "id");
}

static inline size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

#define json_for_each(item, array)                                                               \
	for (size_t _i_##item = 0; _i_##item < length_of(array) &&                               \
				   ((item) = json_object_array_get_idx(array, _i_##item), true); \
	     _i_##item++)

/* Adds a reference to @value, unless that is NULL. */
void json_share(json_object *object, const char *key, json_object *value);

/* The array under @key, which is added if it is missing. */
json_object *list_at(json_object *object, const char *key);

/* Counts in an object, which keeps its keys in order. */
void tally(json_object *counts, const char *key);
/* "7 ok, 1 failed", with @between after each number */
const char *tally_text(json_object *counts, const char *between);

/* An array of references to the objects in a list. */
json_object *json_array_of(const struct vec *objects);

struct view {
	json_object *node;
	json_object *devices, *links, *paths, *problems;
	json_object *by_id;
};

/* The links are most of a description, and cost more time than all the rest of a verb. */
enum extent {
	DEVICES,
	DEVICES_AND_PATHS,
	EVERYTHING,
};

/* If these fail, client_fail() says why. */
bool view_load(struct view *view);
bool view_load_only(struct view *view, enum extent extent);
void view_release(struct view *view);

json_object *view_find(const struct view *view, const char *id);
json_object *view_find_path(const struct view *view, json_object *a, json_object *b);
/* The device of a link's id, or the device with that id. */
json_object *view_device_of(const struct view *view, const char *id);
unsigned int view_count_devices(const struct view *view, const char *kind);

/* @id is @subject itself, or a link or path of it. Everything is within the empty subject. */
bool id_within(const char *id, const char *subject);
/* The subject of an event or problem, the far end of its cable or a GPU that it affects. */
bool event_concerns(json_object *event, const char *subject);

static inline bool is_device(json_object *object)
{
	return member(object, "kind");
}

static inline bool is_link(json_object *object)
{
	return strchr(id_of(object), '/');
}

static inline bool is_gpu(json_object *device)
{
	return has_value(device, "kind", "gpu");
}

/* Not so a NIC that serves no GPU. */
bool device_matters(json_object *device);
/* One end of each cable stands for it: the GPU's, or the one with the lower address. So does one
 * copy of a shared PCIe uplink. */
bool link_leads(const struct view *view, json_object *link);
bool link_is_faulty(json_object *link);
bool link_works(json_object *link);
bool counter_is_error(const char *name);
/* False if the object has no error counter. */
bool sum_errors(json_object *object, u64 *sum);

/* The open problems: unsilenced first, then the worst, and causes before their effects. */
void view_sort_problems(const struct view *view, struct vec *problems);

/* "GPU3" for the fourth GPU in the order of addresses, lost ones included; or else its id. */
const char *view_label(const struct view *view, json_object *device);
/* "xGMI" for "xgmi", "GPU" for "gpu" */
const char *proper_name(const char *word);
/* An empty subject is "the node". */
const char *subject_name(const char *subject);
/* "8 GPUs, 4 switches" */
const char *view_inventory(const struct view *view);

#endif
