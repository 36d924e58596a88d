/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include "load/plan.h"

/* Finds each GPU in its runtime and gives it buffers, or ends the program. */
void gpus_open(struct plan *plan);
