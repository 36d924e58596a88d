// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The operator's own load. */
#include <unistd.h>

#include "ctl/format/output.h"
#include "ctl/verify/load.h"

json_object *run_command_load(struct loop *loop, char **argv, u64 limit_usec)
{
	struct command command = { .argv = argv, .output = common.json ? STDERR_FILENO : 0 };
	u64 deadline_usec = add_saturating(now_usec(CLOCK_MONOTONIC), limit_usec);
	json_object *load = load_new(argv);
	const char *name = json_get_string(load, "command");
	struct runner runner = {};

	runner_start(&runner, loop->event, &command);
	while (runner.running && !loop->interruption && loop_step(loop, deadline_usec))
		;
	if (runner.running && !loop->interruption)
		load_set_outcome(load, "hung",
				 text("%s had not ended after %s; --duration allows it longer",
				      name, duration_text(limit_usec)));
	load_finish(load, loop, &runner, name);
	return load;
}
