/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns log lines and trace records into announcements. Each returns false for anything else. */
#ifndef GPULINK_DECODE_H
#define GPULINK_DECODE_H

#include "model/announcement.h"
#include "portable/sysfs/text.h"
#include "model/trace-record.h"

/* The kernel spreads one AER error over several lines. Starts zeroed. */
struct log_decoder {
	char address[GL_ID_SIZE];
	u32 severity, status;
	bool from_firmware;
};

bool decode_log_line(struct log_decoder *decoder, const char *line, struct announcement *ret);
bool decode_trace_record(const struct trace_record *record, struct announcement *ret);

/* The parts. They fill an announcement that is blank, or has only its address. */
bool decode_xid_line(struct gl_text text, struct announcement *ret);
bool decode_sxid_line(struct gl_text text, struct announcement *ret);
bool decode_xid(u32 code, const char *message, struct announcement *ret);
bool decode_sxid(u32 code, const char *message, struct announcement *ret);
bool decode_probe_line(const char *line, struct announcement *ret);
bool decode_probe_message(const char *message, struct announcement *ret);
bool decode_amdgpu_message(const char *message, struct announcement *ret);
bool decode_pcie_message(struct log_decoder *decoder, const char *message,
			 struct announcement *ret);
bool decode_aer(u32 status, u32 severity, struct announcement *ret);
bool decode_cxl(u32 status, bool corrected, struct announcement *ret);
bool decode_port_change(const char *message, bool retrained, struct announcement *ret);

static inline struct gl_text text_of(const char *string)
{
	return (struct gl_text){ string, string + strlen(string) };
}

/* "0000:05:00.0", or without its function "0000:05:00.". */
bool decode_address(struct gl_text *text, bool with_function, char address[GL_ID_SIZE]);

/* Completes @announcement, with a cause that is one line of printable text. Returns true. */
__printf(5, 6) bool diagnose(struct announcement *announcement, enum topic topic, u32 code,
			     const struct diagnosis *diagnosis, const char *format, ...);

#endif
