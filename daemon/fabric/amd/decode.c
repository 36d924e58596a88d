// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Decodes amdgpu's messages on xGMI, resets and lost GPUs. They name no link and have no codes. */
#include "fabric/amd/amd.h"

/* The driver carries on after some failures, and takes many seconds to bind each GPU. */
#define BIND_NS (60 * NSEC_PER_SEC)

const struct topic amdgpu_topic = { .name = "amdgpu",
				    .origin = FROM_GPU_DRIVER,
				    .vendor = VENDOR_AMD };

static const struct diagnosis reset_begun = { .meaning = MEANS_RESET_BEGUN };
static const struct diagnosis reset_done = { .meaning = MEANS_RESET_DONE };
static const struct diagnosis corrected = { .meaning = MEANS_CORRECTED };
static const struct diagnosis hint = { .meaning = MEANS_HINT };

DIAGNOSIS(uncorrectable, FATAL, "xgmi-error", "an uncorrectable xGMI error",
	  "The driver should reset the hive. Restart the jobs; if it recurs, have it serviced.");

/* Whichever GPU of the hive takes the interrupt first logs it. */
DIAGNOSIS(fatal_interrupt, FATAL, "fatal-interrupt", "a fatal hardware error in its hive",
	  "The driver should reset the hive. If it does not, reboot the node.",
	  .role = ROLE_FOLLOW_ON);
DIAGNOSIS(not_trained, FATAL, "training-failed", "that a link has failed to train",
	  "Drain and power-cycle the node. If it recurs, have it serviced.", .tail_ns = BIND_NS);

#define INIT_FAILED(what, ...)                                                               \
	{                                                                                    \
		.meaning = MEANS_FATAL, .reason = "init-failed",                             \
		.summary = "that it could not " what,                                        \
		.action = "Drain and power-cycle the node. If it recurs, have it serviced.", \
		__VA_ARGS__                                                                  \
	}

static const struct diagnosis not_started = INIT_FAILED("start", .gave_up = true);
static const struct diagnosis not_joined = INIT_FAILED("join its hive", .tail_ns = BIND_NS);

DIAGNOSIS(reset_failed, FATAL, "reset-failed", "that its reset has failed",
	  "Drain and power-cycle the node.", .role = ROLE_POSSIBLE_FOLLOW_ON,
	  .tail_ns = 2 * NSEC_PER_SEC);
DIAGNOSIS(lost, LOST, "fell-off-bus", "that it is lost from the bus",
	  "Drain and power-cycle the node. If it recurs, have the GPU serviced.");

/* Patterns match the start of a message. The index serves as the code. */
static const struct message {
	const char *pattern;
	const struct diagnosis *diagnosis;
} messages[] = {
	{ "# new correctable hardware errors detected in xgmi_wafl block", &corrected },
	{ "# correctable hardware errors detected in xgmi_wafl block", &corrected },
	{ "# new deferred hardware errors detected in xgmi_wafl block", &hint },
	{ "# deferred hardware errors detected in xgmi_wafl block", &hint },
	{ "# new uncorrectable hardware errors detected in xgmi_wafl block", &uncorrectable },
	{ "# uncorrectable hardware errors detected in xgmi_wafl block", &uncorrectable },
	{ "XGMI PCS ", &hint },
	{ "XGMI3X16 PCS ", &hint },
	{ "WAFL PCS ", &hint },
	{ "uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT)", &fatal_interrupt },
	{ "xgmi link training failed", &not_trained },
	{ "wafl link training failed", &not_trained },
	{ "Fatal error during GPU init", &not_started },
	{ "XGMI: Failed to add node", &not_joined },
	{ "XGMI: Get topology failure", &not_joined },
	{ "XGMI: Set topology failure", &not_joined },
	{ "Failed to get xgmi hops count", &hint },
	{ "GPU reset begin!", &reset_begun },
	{ "GPU reset succeeded", &reset_done },
	{ "GPU reset(#) succeeded!", &reset_done },
	{ "GPU reset(#) failed", &reset_failed },
	{ "ASIC reset failed", &reset_failed },
	{ "device lost from bus!", &lost },
	{ "PCI error: detected callback", &hint },
	{ "SMU: No response", &hint },
	{ "SMU is in hanged state", &hint },
};

/* Skips a prefix such as "socket: 6, die: 1, ". */
static void skip_location(struct gl_text *text)
{
	static const char *const fields[] = { "socket: #", "die: #", "aid: #", "fw_status: 0x" };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (!decode_pattern(text, fields[i]))
			continue;
		text->pos += strspn(text->pos, "0123456789abcdef");
		text->pos += strspn(text->pos, ", ");
	}
}

bool amd_decode_message(struct log_decoder *decoder, const char *driver, const char *message,
			struct announcement *ret)
{
	struct gl_text text = text_of(message);

	if (!gl_streq(driver, "amdgpu"))
		return false;
	gl_text_take(&text, "amdgpu: ");
	decode_pattern(&text, "{#}");
	message = text.pos;
	skip_location(&text);
	/* Ignore a message that counts 0 errors. */
	if (gl_text_take(&text, "0 "))
		return false;

	for (u32 i = 0; i < ARRAY_SIZE(messages); i++)
		if (decode_pattern(&text, messages[i].pattern))
			return diagnose(ret, &amdgpu_topic, i, messages[i].diagnosis, "amdgpu: %s",
					message);
	return false;
}

/* "[drm] Initialized amdgpu 3.64.0 for 0000:05:00.0 on minor 1"; older kernels add a date. */
bool amd_decode_line(const char *line, struct announcement *ret)
{
	struct gl_text text = text_of(line);

	if (!gl_text_take(&text, "[drm] Initialized amdgpu "))
		return false;
	text = text_of(strstr(text.pos, " for ") ?: "");
	return gl_text_take(&text, " for ") && decode_address(&text, true, ret->address) &&
	       diagnose(ret, &probe_topic, 0, &driver_loaded, "%s", line);
}
