// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Decodes NVSwitch errors, classed as in the driver and the Fabric Manager's guide. Their "Link" is
 * a port. Only those from interrupts state their severity, so the code decides for the others.
 */
#include "fabric/nvidia/decode.h"
#include "judge/recovery.h"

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
DIAGNOSIS(switch_failed, FATAL, "switch-failed", "that it has failed",
	  "Drain and power-cycle the node. If it recurs, have the baseboard serviced.",
	  .whole_switch = true);
DIAGNOSIS(overheated, FATAL, "switch-failed", "that it is shutting down from heat",
	  "Drain the node, repair its cooling, and power-cycle it.", .whole_switch = true);
/* Logged when a query finds a port still training after 400 ms. It may yet come up. */
DIAGNOSIS(not_trained, WARNING, "training-failed", "that one of its ports has failed to train",
	  "If a link stays down, reset the node's GPUs and switches. If none does, acknowledge.",
	  .role = ROLE_POSSIBLE_FOLLOW_ON, .whole_switch = true);
/* The driver cancels the command and goes on. Before 575 it called that fatal. */
DIAGNOSIS(command_lost, WARNING, "switch-error", "that its controller did not take a command",
	  "If it recurs, power-cycle the node after its job.", .whole_switch = true);
DIAGNOSIS(traffic_stalls, WARNING, "switch-stalls", "that traffic stalls at a switch port",
	  "Check the jobs that run. If one hangs, end it and reset the GPU on that port.",
	  .role = ROLE_FOLLOW_ON);
DIAGNOSIS(poor_connection, WARNING, "switch-error", "a poor connection at a switch port",
	  "The link may fail soon. Have it serviced after the node's job, then acknowledge.");
DIAGNOSIS(uncorrected, WARNING, "switch-error", "a switch error that was not corrected",
	  "Check the jobs that run. If it recurs, have the node serviced after its job.",
	  .role = ROLE_FOLLOW_ON);
DIAGNOSIS(minor, NOTE, "switch-error", "a nonfatal switch error", "None, unless it recurs.",
	  .role = ROLE_FOLLOW_ON);

enum {
	CHIP = 1,
	OPTICS = 2
};

DIAGNOSIS(chip_hot, WARNING, HOT_REASON, "that it is too hot", HOT_ACTION, .whole_switch = true,
	  .hot_part = CHIP);
DIAGNOSIS(optics_hot, WARNING, HOT_REASON, "that its optical modules are too hot", HOT_ACTION,
	  .whole_switch = true, .hot_part = OPTICS);

static const struct diagnosis chip_cooled = { .meaning = MEANS_CORRECTED, .hot_part = CHIP };
static const struct diagnosis optics_cooled = { .meaning = MEANS_CORRECTED, .hot_part = OPTICS };
static const struct diagnosis harmless = { .meaning = MEANS_CORRECTED };

/* The first row that has the code counts. */
static const struct sxid {
	u32 first, last;
	const struct diagnosis *diagnosis;
} sxids[] = {
	{ 10001, 10002, &minor }, /* a register access was refused or timed out */
	{ 10003, 10003, &fabric_error },
	{ 10004, 10004, &chip_hot },
	{ 10005, 10005, &chip_cooled },
	{ 10006, 10006, &overheated },
	{ 10007, 10009, &switch_failed }, /* its registers or its firmware */
	{ 10010, 10010, &minor },	  /* confidential computing has locked a register */
	{ 11004, 11004, &traffic_stalls },
	{ 12020, 12020, &fabric_error },
	{ 12028, 12028, &traffic_stalls },
	{ 19082, 19082, &minor }, /* a GPU has refused an access */
	{ 19084, 19084, &poor_connection },
	{ 20001, 20002, &minor }, /* a replay, or a short recovery */
	{ 20009, 20010, &poor_connection },
	{ 20011, 20011, &minor }, /* a trigger for debugging */
	{ 20012, 20012, &poor_connection },
	{ 20034, 20034, &port_down },
	{ 22003, 22003, &fabric_error },
	{ 22010, 22011, &fabric_error },
	{ 22013, 22013, &harmless },
	{ 23001, 23017, &fabric_error },
	{ 25010, 25010, &not_trained },
	{ 26003, 26004, &command_lost },
	{ 26000, 26999, &switch_failed }, /* its management controller */
	{ 27001, 27002, &switch_failed }, /* the controller of its cables */
	{ 28001, 28001, &optics_hot },
	{ 28002, 28002, &optics_cooled },
	{ 28003, 28003, &overheated },
	{ 28004, 28004, &harmless },
	{ 28005, 28005, &overheated },
	{ 29006, 29006, &minor }, /* a multicast or a reduction has timed out */
	{ 30006, 30006, &minor },
};

/* Counts of single-bit errors, which the switch has corrected. */
static const u16 corrected_ecc[] = {
	11012, 11021, 11022, 11023, 11040, 11041, 11042, 12021, 12023, 12036, 12038, 12040, 12042,
	12044, 12046, 14007, 14009, 15008, 15011, 15014, 15016, 15018, 19049, 19055, 19057, 19059,
	19062, 19065, 19068, 19071, 24001, 24002, 24003, 29001, 29003, 30001, 30003,
};

static const struct diagnosis *find_sxid(u32 code)
{
	for (size_t i = 0; i < ARRAY_SIZE(sxids); i++)
		if (code >= sxids[i].first && code <= sxids[i].last)
			return sxids[i].diagnosis;
	for (size_t i = 0; i < ARRAY_SIZE(corrected_ecc); i++)
		if (code == corrected_ecc[i])
			return &minor;
	return NULL;
}

static const struct diagnosis *diagnose_sxid(u32 code, struct gl_text text, int port)
{
	const struct diagnosis *known = find_sxid(code);

	if (known == &command_lost || (known && known->meaning == MEANS_FATAL))
		return known;
	/* One sensor's shutdown is logged under the code of the warning. */
	if (decode_pattern(&text, "*shutting down"))
		return known == &chip_hot ? &overheated : &switch_failed;
	/* The driver gives up the whole switch for these two, but only if it calls them fatal. */
	if (says_fatal(text) && (code == 12001 || code == 12002))
		return &fabric_error;
	if (says_fatal(text))
		return port == NO_PORT ? &switch_failed : &port_error;
	return known ?: decode_pattern(&text, "Correctable") ? &harmless : &uncorrected;
}

bool decode_sxid(u32 code, const char *message, struct announcement *ret)
{
	struct gl_text text = text_of(message);
	u64 port;

	/* These lines only add detail to the line before them. */
	if (decode_pattern(&text, "Severity # Engine") || decode_pattern(&text, "Data {") ||
	    decode_pattern(&text, "SOE HALT data["))
		return false;

	if (decode_pattern(&text, "*Link ") && gl_text_number(&text, 10, &port) && port <= MAX_PORT)
		ret->port = (int)port;
	return diagnose(ret, &sxid_topic, code, diagnose_sxid(code, text_of(message), ret->port),
			"SXid %u on %s: %s", code, ret->address, message);
}

bool decode_sxid_line(struct gl_text text, struct announcement *ret)
{
	u64 code;

	return decode_address(&text, true, ret->address) && gl_text_take(&text, "): ") &&
	       gl_text_number(&text, 10, &code) && code <= U32_MAX && gl_text_take(&text, ", ") &&
	       decode_sxid(code, text.pos, ret);
}
