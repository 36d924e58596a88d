/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_TIMEWARP_SYSROOT_H
#define GPULINK_TIMEWARP_SYSROOT_H

#include <stddef.h>

/* As gl_host_read(), but each file is read only once until sysroot_may_have_changed(). */
int sysroot_read(const char *path, void *buf, size_t size);
void sysroot_may_have_changed(void);

#endif
