// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * gpulink-load, the built-in load of `gpulinkctl verify`. It reads a plan on standard input, runs
 * its copies, and reports them on standard output. It judges nothing.
 */
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "load/gpus.h"
#include "load/lines.h"
#include "load/round.h"

int main(int argc, char **argv)
{
	struct plan plan = {};

	if (argc > 1 || isatty(STDIN_FILENO)) {
		fputs("gpulink-load is run by \"gpulinkctl verify\".\n", stderr);
		return EXIT_FAILURE;
	}
	/* If the parent has gone already, the first line that is written ends the program. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	lines_open();

	plan_read(&plan, STDIN_FILENO);
	gpus_open(&plan);
	for (unsigned int number = 0; number < plan.rounds.count; number++)
		round_run(&plan, number);

	/* The driver frees everything, and sooner than the runtime's exit handlers would. */
	quick_exit(EXIT_SUCCESS);
}
