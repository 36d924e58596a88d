/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_CTL_OPERATIONS_H
#define GPULINK_CTL_OPERATIONS_H

/*
 * Calls a method that takes a subject and may close problems, and tells which it closed. Without
 * a @name the subject is the node. @hint follows any that stay open. Returns the exit status.
 */
int close_problems(const char *method, const char *name, const char *done, const char *hint);

#endif
