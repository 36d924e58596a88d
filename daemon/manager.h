/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Joins the parts: reports go through the model and the judge to the store and the outputs. */
#pragma once

#include "config/config.h"

/* Runs until SIGTERM or SIGINT. Returns 0 or a negative errno, which has been logged. */
int manager_run(struct config *config);
