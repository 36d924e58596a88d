/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The output: one JSON object a line. Only the main thread writes it. */
#pragma once

#include "base/json-util.h"

/* Takes standard output for the lines, and sends what libraries print there to standard error. */
void lines_open(void);

/* Frees @line. */
void put_line(json_object *line);

/* Ends the program with a line that gives the error. */
__printf(1, 2) _Noreturn void give_up(const char *format, ...);
