/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A record for people. @view gives the GPUs their labels, and may be empty. */
#pragma once

#include "ctl/client/view.h"

/* print.c */
void print_record(const struct view *view, json_object *record);
/* pairs.c */
void print_pairs(const struct view *view, json_object *record);
/* "GPU3" for a GPU's id. Anything else stays as it is. */
const char *end_label(const struct view *view, const char *id);
