// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <unistd.h>

#include "load/lines.h"

static int output;

void lines_open(void)
{
	output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	dup2(STDERR_FILENO, STDOUT_FILENO);
}

void put_line(json_object *line)
{
	if (dprintf(output, "%s\n", json_text(line)) < 0)
		quick_exit(EXIT_FAILURE);
	json_object_put(line);
}

void give_up(const char *format, ...)
{
	json_object *line = json_new();
	char message[1024];

	FORMAT_ARGUMENTS(message, format);
	drop_cut_character(message);
	json_add_string(line, "error", message);
	put_line(line);
	/* exit() would run the runtime's handlers, which wait for a GPU that may hang. */
	quick_exit(EXIT_FAILURE);
}
