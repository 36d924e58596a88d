/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_CTL_CHECK_PROFILE_H
#define GPULINK_CTL_CHECK_PROFILE_H

#include "config/profile.h"
#include "ctl/client/view.h"

/*
 * How the node falls short of the profile, or NULL. It goes by what works now, so neither an
 * accepted baseline nor a silence excuses anything.
 */
const char *profile_shortfall(const struct profile *profile, const struct view *view);

#endif
