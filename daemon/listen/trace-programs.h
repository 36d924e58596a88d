/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Loading the BPF programs, and attaching each to its tracepoints. */
#pragma once

#include "model/coverage.h"
#include "model/trace-record.h"

#define TRACE_HOOKS 9

struct trace_programs {
	struct tracepoints_bpf *skeleton; /* NULL without BPF */
	struct coverage failure;	  /* why @skeleton is NULL */
	bool released;
	int links[TRACE_HOOKS]; /* a descriptor, or a negative errno */
};

void trace_programs_load(struct trace_programs *programs);
void trace_programs_release(struct trace_programs *programs);

/* Unloads the programs, and keeps the cause for trace_programs_coverage(). */
__printf(3, 4) void trace_programs_disable(struct trace_programs *programs, const char *status,
					   const char *format, ...);

void trace_programs_attach(struct trace_programs *programs, bool released);

struct coverage trace_programs_coverage(const struct trace_programs *programs,
					enum trace_kind kind);

/* How often the kernel skipped a program because it had interrupted that very program. */
u64 trace_programs_skipped(const struct trace_programs *programs);
