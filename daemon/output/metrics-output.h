/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writes Prometheus's text format. */
#ifndef GPULINK_OUTPUT_METRICS_OUTPUT_H
#define GPULINK_OUTPUT_METRICS_OUTPUT_H

#include "model/node.h"

struct output {
	FILE *stream;
	char *text;
	size_t size;
	/* The current metric family. Its header is written with its first series. */
	const char *name, *type, *help;
};

#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define DEVICE_LABELS(d) "device", (d)->record.id
#define LINK_LABELS(l) "device", (l)->record.device, "link", (l)->record.name
#define PATH_LABELS(p) "device", (p)->record.device, "peer", (p)->record.peer

void output_open(struct output *out);
/* Returns the text, which the caller frees. */
char *output_close(struct output *out);

void family(struct output *out, const char *name, const char *type, const char *help);
/* Writes nothing for GL_ABSENT. */
void series(struct output *out, const char *const *labels, u64 value);
void time_series(struct output *out, const char *const *labels, u64 usec);
/* Writes a series' name and labels, for a value that is no integer. The caller ends the line. */
void put_name(struct output *out, const char *const *labels);

#endif
