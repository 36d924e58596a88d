/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A part of the daemon keeps its own state of the node, a device, a link or a path here, so that
 * the model need not know its type. The state starts zeroed, is not stored, and goes away with its
 * object.
 */
#pragma once

#include "base/util.h"

struct state_block;

void *state_get(struct state_block *const *list, const void *key, size_t size);
void states_free(struct state_block *list);

/* Defines the function @name(), which returns the `struct @name` of a `struct @object`. */
#define DEFINE_STATE(name, object)                                           \
	struct name *name(const struct object *owner)                        \
	{                                                                    \
		static char key;                                             \
                                                                             \
		return state_get(&owner->states, &key, sizeof(struct name)); \
	}
