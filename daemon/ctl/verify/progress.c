// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/ioctl.h>
#include <unistd.h>

#include "ctl/format/screen.h"
#include "ctl/verify/progress.h"

#define ERASE_LINE "\r\033[K"
#define MIN_COLUMNS 10

static bool shown;

static bool has_terminal(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return isatty(STDERR_FILENO) && !gl_streq(getenv("TERM") ?: "", "dumb") &&
	       (foreground < 0 || foreground == getpgrp());
}

void progress_show(const char *line)
{
	struct winsize size = {};

	if (!has_terminal())
		return;
	/* A line that has wrapped cannot be erased. */
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	fprintf(stderr, ERASE_LINE "%s",
		text_cut(line, (size.ws_col < MIN_COLUMNS ? DEFAULT_WIDTH : size.ws_col) - 1));
	shown = true;
}

void progress_clear(void)
{
	if (shown && has_terminal())
		fputs(ERASE_LINE, stderr);
	shown = false;
}
