/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include "load/plan.h"

/* Runs a round and reports its copies. Ends the program if one hangs or fails. */
void round_run(const struct plan *plan, unsigned int number);
