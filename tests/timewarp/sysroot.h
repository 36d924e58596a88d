/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_TIMEWARP_SYSROOT_H
#define GPULINK_TIMEWARP_SYSROOT_H

#include <stddef.h>
#include <json-c/json.h>

/* As gl_host_read(), but each file is read only once until sysroot_may_have_changed(). */
int sysroot_read(const char *path, void *buf, size_t size);
void sysroot_may_have_changed(void);
/* Adds to @object how often each file that exists has been read since the last call. */
void sysroot_take_reads(json_object *object);

#endif
