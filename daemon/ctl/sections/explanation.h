/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The answer of Explain(), for people. */
#pragma once

#include "ctl/format/output.h"

/* On one screen, unless @all. */
void print_explanation(json_object *explanation, bool all);
/* One line if there was a fault or a part stood out, and otherwise nothing. */
void print_explanation_briefly(json_object *explanation);

/* "job 4711", or "job 'a b'" */
const char *job_name(const char *id);
