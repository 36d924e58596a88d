// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the messages of NVIDIA's drivers in the log and among the trace records. */
#include "fabric/nvidia/decode.h"

const struct topic xid_topic = { "xid", FROM_GPU_DRIVER, VENDOR_NVIDIA, .link_prefix = "nvlink" };
const struct topic sxid_topic = { "sxid", FROM_SWITCH_DRIVER, VENDOR_NVIDIA,
				  .link_prefix = "nvlink" };
const struct topic nvidia_topic = { .name = "nvidia",
				    .origin = FROM_GPU_DRIVER,
				    .vendor = VENDOR_NVIDIA };

bool says_fatal(struct gl_text text)
{
	if (decode_pattern(&text, "*non fatal") || decode_pattern(&text, "*non-fatal"))
		return false;
	return decode_pattern(&text, "*fatal") || decode_pattern(&text, "*uncorrect") ||
	       decode_pattern(&text, "*unrecoverable");
}

/*
 * Whether what follows @head may have been chosen by a user. The kernel gives such text in quotes,
 * as a path, as a value or after "name[pid]: ". The driver repeats a client's version as it is.
 */
static bool leads_to_user_text(struct gl_text head)
{
	if (decode_pattern(&head, "NVRM:"))
		return decode_pattern(&head, "*API mismatch") || decode_pattern(&head, "*[#]:");
	return head.pos + strcspn(head.pos, "'\"/=[") < head.end || gl_text_take(&head, " in ");
}

/* NVIDIA's lines continue the previous log record, so the marker need not be at its start. */
static bool find_marker(const char *line, const char *marker, struct gl_text *rest)
{
	const char *found = strstr(rest->pos, marker);

	if (!found || leads_to_user_text((struct gl_text){ line, found }))
		return false;
	rest->pos = found + strlen(marker);
	return true;
}

/* The driver's load and probe messages name no device, so they apply to all NVIDIA devices. */
static bool diagnose_probe(const char *line, const struct diagnosis *diagnosis,
			   struct announcement *ret)
{
	ret->vendor = VENDOR_NVIDIA;
	return diagnose(ret, &probe_topic, 0, diagnosis, "%s", line);
}

/* "GPU0" and "nvswitch0" are numbers that only the driver knows, so no device can be blamed. */
static bool decode_unaddressed(struct gl_text text, struct announcement *ret)
{
	static const struct diagnosis link_trouble = { .meaning = MEANS_HINT };
	static const char *const patterns[] = {
		"knvlink*: GPU# marked Degraded",
		"knvlink*: Failed to update Rx Detect Link mask",
		"knvlink*: Getting peer#'s postRxDetLinkMask failed",
		"Blacklisted nvswitch device",
		"Interrupts disabled to avoid a storm",
	};
	const char *message = text.pos;

	/* Newer drivers put the GPU's number first. */
	decode_pattern(&text, "GPU# ");
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (!decode_pattern(&text, patterns[i]))
			continue;
		ret->address[0] = '\0';
		ret->vendor = VENDOR_NVIDIA;
		return diagnose(ret, &nvidia_topic, i, &link_trouble, "%s", message);
	}
	return false;
}

bool nvidia_decode_line(const char *line, struct announcement *ret)
{
	struct gl_text text = text_of(line);

	if (decode_pattern(&text, "NVRM: loading NVIDIA UNIX "))
		return diagnose_probe(line, &driver_loaded, ret);
	if (decode_pattern(&text, "NVRM: The NVIDIA probe routine failed for "))
		return diagnose_probe(line, &probe_failed, ret);
	if (decode_pattern(&text, "nvidia-nvswitch#: "))
		return gl_text_take(&text, "SXid (PCI:") ? decode_sxid_line(text, ret) :
							   decode_unaddressed(text, ret);
	if (find_marker(line, "NVRM: Xid (", &text))
		return decode_xid_line(text, ret);
	/* A message that lacks its newline is in one record with the next. */
	while (find_marker(line, "NVRM: ", &text))
		if (decode_nvrm_message(text, ret) || decode_unaddressed(text, ret))
			return true;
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
