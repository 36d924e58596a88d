// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the messages of NVIDIA's drivers in the log and among the trace records. */
#include "fabric/nvidia/decode.h"

const struct topic xid_topic = { "xid", FROM_GPU_DRIVER, VENDOR_NVIDIA, .link_prefix = "nvlink" };
const struct topic sxid_topic = { "sxid", FROM_SWITCH_DRIVER, VENDOR_NVIDIA,
				  .link_prefix = "nvlink" };

bool says_fatal(struct gl_text text)
{
	if (decode_pattern(&text, "*non fatal") || decode_pattern(&text, "*non-fatal"))
		return false;
	return decode_pattern(&text, "*fatal") || decode_pattern(&text, "*uncorrect") ||
	       decode_pattern(&text, "*unrecoverable");
}

/* These messages quote the name of a file or a control group, which any user can choose. */
static bool has_user_text(const char *line, const char *end)
{
	static const char *const markers[] = { "segfault at ", "traps: ", "audit",
					       "oom-kill",     "cgroup",  "comm=" };

	for (size_t i = 0; i < ARRAY_SIZE(markers); i++)
		if (memmem(line, end - line, markers[i], strlen(markers[i])))
			return true;
	return strncmp(line, " in ", 4) == 0;
}

/* NVIDIA's lines continue the previous log record, so the marker need not be at its start. */
static bool find_marker(const char *line, const char *marker, struct gl_text *ret_rest)
{
	const char *found = strstr(line, marker);

	if (!found || has_user_text(line, found))
		return false;
	*ret_rest = text_of(found + strlen(marker));
	return true;
}

/* The driver's load and probe messages name no device, so they apply to all NVIDIA devices. */
static bool diagnose_probe(const char *line, const struct diagnosis *diagnosis,
			   struct announcement *ret)
{
	ret->vendor = VENDOR_NVIDIA;
	return diagnose(ret, &probe_topic, 0, diagnosis, "%s", line);
}

bool nvidia_decode_line(const char *line, struct announcement *ret)
{
	struct gl_text text = text_of(line);

	if (decode_pattern(&text, "NVRM: loading NVIDIA UNIX "))
		return diagnose_probe(line, &driver_loaded, ret);
	if (decode_pattern(&text, "NVRM: The NVIDIA probe routine failed for "))
		return diagnose_probe(line, &probe_failed, ret);
	if (find_marker(line, "NVRM: Xid (", &text))
		return decode_xid_line(text, ret);
	if (find_marker(line, ": SXid (PCI:", &text))
		return decode_sxid_line(text, ret);
	/* A message that lacks its newline is in one record with the next. */
	while (find_marker(line, "NVRM: ", &text)) {
		if (decode_nvrm_message(text, ret))
			return true;
		line = text.pos;
	}
	return false;
}

bool nvidia_decode_trace(const struct trace_record *record, const char *text,
			 struct announcement *ret)
{
	if (record->kind != TRACE_XID)
		return record->kind == TRACE_SXID && decode_sxid(record->code, text, ret);
	/* Drop the PCI function, so that the address equals that of the same Xid in the log. */
	ret->address[strlen(ret->address) - 1] = '\0';
	return decode_xid(record->code, text, ret);
}
