/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the fuzz targets share. */
#ifndef GPULINK_FUZZ_H
#define GPULINK_FUZZ_H

#include <stdlib.h>

#include "portable/sampler/sampler.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* checks.c: a broken promise is a finding, like a crash. */

#define require(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))
__attribute__((noreturn)) void broken(const char *condition, const char *file, int line);

void require_printable(const char *text);

/* The daemon takes the report as it is. It would kill a probe that sent any other. */
void require_sendable(const struct gl_report *report);

/* The path of a file that holds @data, until the next call. */
const char *as_file(const u8 *data, size_t size);

/* memory.c: the @nth gl_host_alloc() from now fails; none if 0. Returns what was left to go. */
unsigned int fail_allocation(unsigned int nth);

/* host.c: the readers see the sysfs that @text describes. Returns its first line. */
struct gl_text host_present(struct gl_text text);

/* sampling.c: runs @reader on the sysfs that @data describes. */
void sample_input(const struct gl_reader *reader, const u8 *data, size_t size);

#endif
