/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reports as netlink attributes: the one wire form, for the module and for probes. */
#ifndef GPULINK_CODEC_H
#define GPULINK_CODEC_H

#include <gpulink/report.h>

/*
 * Returns the length of the attributes, and writes them if they fit in @size:
 * call it with a size of 0 to measure. A @sequence of 0 is left out.
 */
size_t gl_report_encode(const struct gl_report *report, u64 sequence, void *buf, size_t size);

/*
 * Skips attributes that it does not know, so that an older daemon can follow a
 * newer module. Returns 0, or -EINVAL, -E2BIG or -ENOMEM with @ret_why set.
 */
int gl_report_decode(struct gl_report *report, const void *buf, size_t size, const char **ret_why);

#endif
