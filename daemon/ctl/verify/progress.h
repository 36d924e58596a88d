/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One line on a terminal's standard error, which is redrawn. Logs and pipes get nothing. */
#pragma once

void progress_show(const char *line);
void progress_clear(void);
