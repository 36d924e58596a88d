/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A silence's reason is free text, so it would swallow a misplaced id or half of a duration.
 * These return 0, or the exit status after saying what is wrong. @words ends with NULL.
 */
#ifndef GPULINK_CTL_SILENCE_MISTAKES_H
#define GPULINK_CTL_SILENCE_MISTAKES_H

#include "ctl/client/view.h"

int refuse_duration_in_reason(const char *duration, char **words);

/* These two are for a silence that names no subject, and so would cover the whole node. */
int refuse_id_in_reason(const struct view *view, const char *duration, char **words);
int refuse_index_as_duration(const struct view *view, const char *duration);

#endif
