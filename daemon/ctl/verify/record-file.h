/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The file of --output. These return false after saying what is wrong. */
#pragma once

#include "ctl/format/json.h"

struct record_file {
	const char *name;
	const char *target; /* a regular file, which is replaced in one step */
	FILE *stream;	    /* anything else */
};

/* Finds out whether @name can be written, and changes nothing. */
bool record_file_prepare(struct record_file *file, const char *name);
bool record_file_write(struct record_file *file, json_object *record);
void record_file_release(struct record_file *file);
