/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeps the metrics in a file for node-exporter's textfile collector. */
#ifndef GPULINK_TEXTFILE_H
#define GPULINK_TEXTFILE_H

#include <stdbool.h>

struct manager;
struct textfile;

/* The result is NULL if no file is wanted, which the other functions accept. */
int textfile_new(struct manager *manager, struct textfile **ret_textfile);
void textfile_update(struct textfile *textfile);

/* Ends it and removes its file, when the metrics are to go elsewhere. */
void textfile_abandon(struct textfile *textfile);

/* After a @clean_stop the file holds only gpulink_running 0. */
void textfile_free(struct textfile *textfile, bool clean_stop);

#endif
