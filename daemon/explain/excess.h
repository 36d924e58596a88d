/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the members of a group that counted too much of something. */
#pragma once

#include "explain/siblings.h"

/* Gives them clues. */
void find_excess(const struct group *group);
