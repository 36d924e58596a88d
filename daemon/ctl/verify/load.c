// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>

#include <gpulink/names.h>

#include "ctl/format/output.h"
#include "ctl/verify/load.h"
#include "ctl/verify/progress.h"

/* Without the arguments, which may hold secrets. The bus takes only UTF-8. */
static const char *program_name(const char *path)
{
	char *name = text("%.*s", NAME_MAX, basename(path)[0] ? basename(path) : path);

	gl_make_printable(name);
	return name;
}

json_object *load_new(char **argv)
{
	json_object *load = json_new();

	if (argv)
		json_add_string(load, "command", program_name(argv[0]));
	json_add_array(load, "runtimes");
	json_add_array(load, "gpus");
	json_add_array(load, "copies");
	return load;
}

void load_set_outcome(json_object *load, const char *outcome, const char *message)
{
	if (member(load, "outcome"))
		return;
	json_add_string(load, "outcome", outcome);
	json_add_known_string(load, "message", message);
}

static void tell_of_survivors(json_object *load, const struct command_end *end, const char *name)
{
	const char *more = end->survivors > 1 ? text(" and %u more", end->survivors - 1) : "";
	const char *note =
		text("process %d%s of %s could not be killed", end->survivor, more, name);

	fail("%s. It may be stuck in a driver, or belong to another user.", note);
	if (member(load, "outcome"))
		json_add_string(load, "message",
				text("%s (%s)", json_get_string(load, "message"), note));
	else
		load_set_outcome(load, "hung", note);
}

void load_finish(json_object *load, struct loop *loop, struct runner *runner, const char *name)
{
	const char *failure;

	if (loop->interruption)
		load_set_outcome(load, "interrupted", loop->interruption);
	runner_stop(runner);
	while (runner->running) {
		loop_step(loop, U64_MAX);
		if (runner->running)
			progress_show(text("Stopping %s", name));
	}
	progress_clear();
	failure = runner_failure(runner);
	if (failure)
		load_set_outcome(load, runner->end.start_error ? "not-run" : "failed",
				 text("%s %s", name, failure));
	if (runner->end.survivors)
		tell_of_survivors(load, &runner->end, name);
	load_set_outcome(load, "done", "");
}
