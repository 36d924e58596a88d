/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * ACS is in the part of configuration space that needs CAP_SYS_ADMIN. The kernel asks that of
 * whoever opened the file, not of the reader. So a privileged step of the unit opens the bridges'
 * files, and systemd hands them to the daemon, for its probes.
 */
#pragma once

#include <spawn.h>

#include "base/util.h"

/* The privileged step. Returns 0 or a negative errno. */
int bridges_store(void);

/* Takes the files from systemd. If it has none, opens them, given the capability. */
void bridges_acquire(void);

/* Lets a probe inherit the files, and adds the argument that tells it of them. */
void bridges_pass_on(posix_spawn_file_actions_t *actions, struct vec *argv);
