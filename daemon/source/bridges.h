/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * ACS is in the part of configuration space that needs CAP_SYS_ADMIN. The kernel asks that of
 * whoever opened the file, not of the reader. So a privileged step of the unit opens the bridges'
 * files, and systemd hands them to the daemon, for its probes.
 */
#pragma once

/* The privileged step. Returns 0 or a negative errno. */
int bridges_store(void);

/* Moves the files to PROBE_FIRST_BRIDGE_FD and up. Call before anything else is opened. */
void bridges_inherit(void);
unsigned int bridges_count(void);
