/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How the node falls short of its baseline, whether or not that has been judged a fault. */
#ifndef GPULINK_CTL_CHANGES_H
#define GPULINK_CTL_CHANGES_H

#include "ctl/client/view.h"

/* Bytes a second in one direction, from a figure of bandwidth. */
static inline u64 figure_now(json_object *figure)
{
	return number_of(figure, "signalling_one_way");
}

static inline u64 figure_baseline(json_object *figure)
{
	return number_of(figure, "baseline_signalling_one_way");
}

bool link_has_changed(json_object *link);
bool path_has_changed(json_object *path);

/* An array of { subject, what, baseline, now }, which the caller puts. */
json_object *list_changes(const struct view *view);
void print_changes(const struct vec *changes);

#endif
