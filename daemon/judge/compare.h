/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Compares what the judge last found working with a profile that is not in force. This changes
 * nothing, and neither a silence nor an accepted fault hides a shortfall.
 */
#pragma once

#include "config/profile.h"
#include "model/node.h"

static inline bool link_works(const struct link *link)
{
	return link->health == LINK_OK ||
	       (link->health != LINK_UNUSED && gl_state_works(link->state));
}

/* A sleeping link has no meaningful width or speed. */
static inline bool link_has_rate(const struct link *link)
{
	return link_works(link) && link->state != GPULINK_LINK_STATE_SLEEP;
}

/* A figure that the driver does not give is no shortfall. */
static inline bool figure_has_fallen(u32 figure, u32 expected)
{
	return figure && figure < expected;
}

static inline bool bandwidth_has_fallen(u64 bandwidth, u64 expected)
{
	return bandwidth && bandwidth_is_below(bandwidth, expected);
}

/* False while a GPU or a link cannot be seen: it is then not missing, but has not passed. */
bool node_is_comparable(const struct node *node);

/* Returns NULL, or the first respect in which the node falls short. The caller frees that. */
char *compare_with_profile(const struct node *node, const struct profile *profile);
