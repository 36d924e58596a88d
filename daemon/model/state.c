// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/state.h"

struct state_block {
	struct state_block *next;
	const void *key;
	u64 data[];
};

void *state_get(struct state_block *const *list, const void *key, size_t size)
{
	/* Casting away const is safe: adding a zeroed state changes nothing that callers see. */
	struct state_block **place = (struct state_block **)list;

	while (*place && (*place)->key != key)
		place = &(*place)->next;
	if (!*place) {
		*place = must(calloc(1, sizeof(**place) + size));
		(*place)->key = key;
	}
	return (*place)->data;
}

void states_free(struct state_block *list)
{
	for (struct state_block *next; list; list = next) {
		next = list->next;
		free(list);
	}
}
