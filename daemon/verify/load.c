// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The caller's account of its load. Anyone may send one, so nothing in it is trusted. */
#include <gpulink/names.h>

#include "verify/private.h"

#define LOAD_BYTES (32UL << 10)
#define LOAD_BYTES_PER_COPY 512
/* Twice what the copies of the largest node take. */
#define MAX_LOAD_BYTES (4UL << 20)

static bool is_absent_or(json_object *load, const char *key, json_type type)
{
	json_object *value;

	return !json_object_object_get_ex(load, key, &value) || json_object_is_type(value, type);
}

bool load_ended(json_object *load, const char *outcome)
{
	return gl_streq(json_get_string(load, "outcome"), outcome);
}

/* Parsed, a text can take 300 times its length. So it may be only as long as the plan needs. */
size_t trial_load_limit(const struct trial *trial)
{
	return min(LOAD_BYTES + (size_t)trial->copies.count * LOAD_BYTES_PER_COPY, MAX_LOAD_BYTES);
}

const char *trial_load_refusal(json_object *load)
{
	if (!json_object_is_type(load, json_type_object))
		return "The load is not a JSON object.";
	if (!load_ended(load, "done") && !load_ended(load, "failed") && !load_ended(load, "hung") &&
	    !load_ended(load, "interrupted") && !load_ended(load, "not-run"))
		return "The load's outcome is none of done, failed, hung, interrupted and not-run.";
	if (!is_absent_or(load, "command", json_type_string) ||
	    !is_absent_or(load, "message", json_type_string))
		return "The load's command and message must be strings.";
	if (json_object_object_get(load, "command") && !json_get_string(load, "command")[0])
		return "The load's command is empty.";
	if (!is_absent_or(load, "runtimes", json_type_array) ||
	    !is_absent_or(load, "gpus", json_type_array) ||
	    !is_absent_or(load, "copies", json_type_array))
		return "The load's runtimes, gpus and copies must be arrays.";
	return NULL;
}

const char *load_text(json_object *object, const char *key, char text[MESSAGE_SIZE])
{
	gl_copy_string(text, MESSAGE_SIZE, json_get_string(object, key));
	gl_make_printable(text);
	return text;
}

json_object *load_item(json_object *load, const char *key, size_t index)
{
	json_object *array = json_object_object_get(load, key);

	return array ? json_object_array_get_idx(array, index) : NULL;
}
