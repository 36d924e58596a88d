/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Whether a copy of a machine can be read as one. */
#ifndef GPULINK_SYSROOT_H
#define GPULINK_SYSROOT_H

/* Returns NULL, or the cause of a refusal, which the caller frees. */
char *sysroot_check(const char *sysroot);

#endif
