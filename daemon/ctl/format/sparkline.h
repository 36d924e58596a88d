/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include "ctl/format/json.h"

#define SPARKLINE_UNKNOWN "?"

/* A character for each number or null of @series. Only zero gets the lowest bar. */
const char *sparkline(json_object *series);
