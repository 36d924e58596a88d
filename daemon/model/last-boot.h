/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A counter that the firmware or a host keeps may outlast a reboot, and must not count twice. */
#pragma once

#include "model/link.h"

/* Call before counters_restart(). */
void link_remember_last_boot(struct link *link);
/* Call before the counter's reading is folded. */
void link_resume_counter(struct link *link, unsigned int counter);
