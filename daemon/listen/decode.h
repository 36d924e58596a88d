/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns log lines and trace records into announcements. Each returns false for anything else. */
#pragma once

#include "model/announcement.h"
#include "model/trace-record.h"
#include "portable/sysfs/text.h"

/* Stands for the driver in the lines of a firmware's error record, which name no device. */
#define FIRMWARE_RECORD "[Hardware Error]"

/* Each root port has its own AER thread, so the lines of several errors may be mixed. */
#define MAX_UNFINISHED 8

/* State for errors that the kernel spreads over several lines. Starts zeroed. */
struct log_decoder {
	struct unfinished_error {
		char address[GL_ID_SIZE]; /* of the device that logs it; empty if unused */
		u32 stage, severity, status;
	} errors[MAX_UNFINISHED], record;
	unsigned int next;
};

bool decode_log_line(struct log_decoder *decoder, const char *line, struct announcement *ret);
bool decode_trace_record(const struct trace_record *record, struct announcement *ret);

/* For the fabrics' decoders */

extern const struct diagnosis driver_loaded, probe_failed;

static inline struct gl_text text_of(const char *string)
{
	return (struct gl_text){ string, string + strlen(string) };
}

/*
 * Takes @pattern from the start of @text. Drivers reword their messages, so case is ignored, and a
 * space matches any white space or none. # matches a decimal number, and * skips to the first
 * place where the pattern up to the next * matches.
 */
bool decode_pattern(struct gl_text *text, const char *pattern);

/* The same, but takes nothing. */
static inline bool text_matches(struct gl_text text, const char *pattern)
{
	return decode_pattern(&text, pattern);
}

/* Parses "0000:05:00.0". Unless @with_function, parses "0000:05:00" and gives "0000:05:00.". */
bool decode_address(struct gl_text *text, bool with_function, char address[GL_ID_SIZE]);

/* Completes @announcement, with a cause that is one line of printable text. Returns true. */
__printf(5, 6) bool diagnose(struct announcement *announcement, const struct topic *topic, u32 code,
			     const struct diagnosis *diagnosis, const char *format, ...);
