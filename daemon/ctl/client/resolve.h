/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From what the user types to a device, link or path. */
#ifndef GPULINK_CTL_RESOLVE_H
#define GPULINK_CTL_RESOLVE_H

#include "ctl/client/view.h"

/* What the user means by @name: an id in any spelling, a UUID or a name. NULL if nothing. */
json_object *view_resolve(const struct view *view, const char *name);
/* The same, but prints an error if there is none. */
json_object *view_require(const struct view *view, const char *name);
/* Loads the view and resolves @name, unless that is NULL. False after printing an error. */
bool view_load_subject(struct view *view, const char *name, json_object **ret_subject);
/* The same, but returns the id, or NULL. No name, or "node", is the node, whose id is empty. */
const char *view_load_id(struct view *view, const char *name);
/* The id of something that the node may no longer have; NULL if @name cannot be one. */
const char *view_past_id(const struct view *view, const char *name);

#endif
