// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Decodes NVSwitch errors, classed as in the Fabric Manager's guide. Their "Link" is a port. */
#include "fabric/nvidia/nvidia.h"

#define MAX_PORT 255

/* A port fails some seconds after its GPU does, so this may be a consequence of a GPU fault. */
DIAGNOSIS(port_down, FATAL, "switch-port-down", "that a switch port has gone down",
	  "Drain the node and reset its GPUs and switches. If it recurs, have it serviced.",
	  .role = ROLE_POSSIBLE_FOLLOW_ON);
DIAGNOSIS(port_error, FATAL, "switch-error", "a fatal error at a switch port",
	  "Drain the node and reset the GPU on that port. If it recurs, have it serviced.",
	  .role = ROLE_POSSIBLE_FOLLOW_ON);
DIAGNOSIS(fabric_error, FATAL, "switch-failed", "an error that is fatal to the whole fabric",
	  "Drain the node and reboot it.", .whole_switch = true);
DIAGNOSIS(traffic_stalls, WARNING, "switch-stalls", "that traffic stalls at a switch port",
	  "Check the jobs that run. If one hangs, end it and reset the GPU on that port.",
	  .role = ROLE_FOLLOW_ON);
DIAGNOSIS(poor_connection, WARNING, "switch-error", "a poor connection at a switch port",
	  "The link may fail soon. Have it serviced after the node's job, then acknowledge.");
DIAGNOSIS(too_hot, WARNING, "switch-hot", "that it is too hot",
	  "Check the node's cooling: a hot switch slows its links.", .whole_switch = true);
DIAGNOSIS(nonfatal, NOTE, "switch-error", "a nonfatal switch error", "None, unless it recurs.",
	  .role = ROLE_FOLLOW_ON);

static const struct diagnosis harmless = { .meaning = MEANS_CORRECTED };

static const struct sxid {
	u32 first, last;
	const struct diagnosis *diagnosis;
} sxids[] = {
	{ 10003, 10003, &fabric_error },    { 10004, 10004, &too_hot },
	{ 10005, 10005, &harmless },	    { 11004, 11004, &traffic_stalls },
	{ 12020, 12020, &fabric_error },    { 12028, 12028, &traffic_stalls },
	{ 19084, 19084, &poor_connection }, { 20009, 20009, &poor_connection },
	{ 20012, 20012, &poor_connection }, { 20034, 20034, &port_down },
	{ 22003, 22003, &fabric_error },    { 22011, 22011, &fabric_error },
	{ 22013, 22013, &harmless },	    { 23001, 23017, &fabric_error },
};

bool decode_sxid(u32 code, const char *message, struct announcement *ret)
{
	const struct diagnosis *diagnosis = &nonfatal;
	struct gl_text text = text_of(message);
	u64 port;

	/* These lines only add detail to the line before them. */
	if (gl_text_take(&text, "Severity ") || gl_text_take(&text, "Data {"))
		return false;

	if (gl_text_take(&text, "Fatal, "))
		diagnosis = &port_error;
	else if (gl_text_take(&text, "Correctable, "))
		diagnosis = &harmless;
	else
		gl_text_take(&text, "Non-fatal, ");
	if (gl_text_take(&text, "Link ") && gl_text_number(&text, 10, &port) && port <= MAX_PORT)
		ret->port = (int)port;

	/* The table must not downgrade an error that the driver calls fatal. */
	for (size_t i = 0; i < ARRAY_SIZE(sxids); i++)
		if (code >= sxids[i].first && code <= sxids[i].last &&
		    (diagnosis != &port_error || sxids[i].diagnosis->meaning == MEANS_FATAL))
			diagnosis = sxids[i].diagnosis;
	return diagnose(ret, &sxid_topic, code, diagnosis, "SXid %u on %s: %s", code, ret->address,
			message);
}

bool decode_sxid_line(struct gl_text text, struct announcement *ret)
{
	u64 code;

	return decode_address(&text, true, ret->address) && gl_text_take(&text, "): ") &&
	       gl_text_number(&text, 10, &code) && code <= U32_MAX && gl_text_take(&text, ", ") &&
	       decode_sxid(code, text.pos, ret);
}
