/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the links that carried far less than siblings which share their work. */
#pragma once

#include "explain/siblings.h"

/* Gives them clues. */
void find_low_traffic(const struct census *census, const struct group *group);
