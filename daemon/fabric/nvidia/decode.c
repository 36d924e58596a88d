// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the messages of NVIDIA's drivers in the log and among the trace records. */
#include "fabric/nvidia/nvidia.h"

const struct topic xid_topic = { "xid", FROM_GPU_DRIVER, VENDOR_NVIDIA, .link_prefix = "nvlink" };
const struct topic sxid_topic = { "sxid", FROM_SWITCH_DRIVER, VENDOR_NVIDIA,
				  .link_prefix = "nvlink" };

/* These messages quote the name of a file or a control group, which any user can choose. */
static bool quotes_a_user(const char *line, const char *end)
{
	static const char *const marks[] = { "segfault at ", "traps: ", "audit",
					     "oom-kill",     "cgroup",	"comm=" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (memmem(line, end - line, marks[i], strlen(marks[i])))
			return true;
	return strncmp(line, " in ", 4) == 0;
}

/* NVIDIA's lines continue whatever was logged last, so they need not start the record. */
static bool find_mark(const char *line, const char *mark, struct gl_text *ret_rest)
{
	const char *found = strstr(line, mark);

	if (!found || quotes_a_user(line, found))
		return false;
	*ret_rest = text_of(found + strlen(mark));
	return true;
}

/* These lines name no device, so they are about all of NVIDIA's. */
static bool diagnose_probe(const char *line, const struct diagnosis *diagnosis,
			   struct announcement *ret)
{
	ret->vendor = VENDOR_NVIDIA;
	return diagnose(ret, &probe_topic, 0, diagnosis, "%s", line);
}

bool nvidia_decode_line(const char *line, struct announcement *ret)
{
	struct gl_text text = text_of(line);

	if (gl_text_take(&text, "NVRM: loading NVIDIA UNIX "))
		return diagnose_probe(line, &driver_loaded, ret);
	if (gl_text_take(&text, "NVRM: The NVIDIA probe routine failed for "))
		return diagnose_probe(line, &probe_failed, ret);
	if (find_mark(line, "NVRM: Xid (", &text))
		return decode_xid_line(text, ret);
	return find_mark(line, ": SXid (PCI:", &text) && decode_sxid_line(text, ret);
}

bool nvidia_decode_trace(const struct trace_record *record, const char *text,
			 struct announcement *ret)
{
	if (record->kind != TRACE_XID)
		return record->kind == TRACE_SXID && decode_sxid(record->code, text, ret);
	/* The log gives an Xid's address without the function, and the two must compare equal. */
	ret->address[strlen(ret->address) - 1] = '\0';
	return decode_xid(record->code, text, ret);
}
