/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The two kinds of load. Each returns its account for EndVerification(), which the caller puts. */
#pragma once

#include "ctl/verify/loop.h"
#include "ctl/verify/runner.h"

/* command-load.c. After @limit_usec the command counts as hung. */
json_object *run_command_load(struct loop *loop, char **argv, u64 limit_usec);
/* builtin-load.c. @duration_usec is spread over the rounds of @plan. */
json_object *run_builtin_load(struct loop *loop, json_object *plan, u64 duration_usec, bool force);

/* load.c */
json_object *load_new(char **argv);
/* Only the first outcome counts, since what follows it is its effect. */
void load_set_outcome(json_object *load, const char *outcome, const char *message);
/* Ends the processes, and takes the outcome from an interruption or from how they ended. */
void load_finish(json_object *load, struct loop *loop, struct runner *runner, const char *name);
