/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One verification, from the daemon's first reading to its record. */
#pragma once

#include "ctl/format/json.h"

struct verification {
	char **gpus;	/* ends with NULL */
	char **command; /* NULL for the built-in load */
	u64 duration_usec;
	bool whole_node, force;
};

/* These always give a record, which the caller puts. */
json_object *verification_run(const struct verification *verification);
json_object *verification_not_run(const struct verification *verification, const char *why);
