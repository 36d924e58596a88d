// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Decodes the GPU driver's messages that have no Xid: a GPU is refused, fails to start or is lost.
 */
#include "fabric/nvidia/decode.h"
#include "judge/recovery.h"

#define NEXT_LINE "\nNVRM: "

DIAGNOSIS(dead_at_probe, FATAL, "fell-off-bus", "that it has fallen off the bus",
	  "Drain and power-cycle the node. If it recurs, have the GPU serviced.", .gave_up = true);

/* Not probe_failed, or the kernel's bare error number would replace this cause. */
static const struct diagnosis refused = { .meaning = MEANS_HINT, .gave_up = true };
static const struct diagnosis bus_error = { .meaning = MEANS_HINT };

/* The first row that matches counts. */
static const struct message {
	const char *before, *after; /* the GPU's address */
	const struct diagnosis *diagnosis;
} messages[] = {
	{ "GPU ", "*fallen off the bus", &gpu_fell_off },
	{ "GPU ", ": RmInitAdapter failed", &start_failed },
	{ "GPU ", ": rm_init_adapter failed", &start_failed },
	{ "GPU ", "*necessary power cables", &start_failed },
	{ "GPU ", ": Failed to map regs", &start_failed },
	{ "GPU ", ": No interrupts of any type", &start_failed },
	{ "GPU ", ": Tried to get IRQ", &start_failed },
	{ "GPU ", ": request_irq() failed", &start_failed },
	{ "GPU ", ": rm_init_private_state() failed", &refused },
	{ "GPU ", ": nv_linux_init_open_q() failed", &refused },
	{ "GPU ", ": A fatal error was detected", &bus_error },
	{ "GPU ", ": PCI channel *offline", &bus_error },
	{ "GPU ", "*still appears unreachable", &bus_error },
	{ "The NVIDIA GPU ", "*fallen off the bus", &dead_at_probe },
	{ "The NVIDIA GPU ", "", &refused },
	{ "The NVIDIA vGPU ", "", &refused },
	{ "Device start failed for ", "", &refused },
	{ "This *BAR# is *(PCI:", ")", &refused },
};

/* A message of several lines is one record of the log, with the prefix repeated on each line. */
static void join_lines(struct gl_text text, char joined[CAUSE_SIZE])
{
	size_t len = 0;

	while (text.pos < text.end && len < CAUSE_SIZE - 1)
		if (gl_text_take(&text, NEXT_LINE))
			joined[len++] = ' ';
		else
			joined[len++] = *text.pos++;
	joined[len] = '\0';
}

static bool matches(const struct message *message, struct gl_text text, char address[GL_ID_SIZE])
{
	return decode_pattern(&text, message->before) && decode_address(&text, true, address) &&
	       decode_pattern(&text, message->after);
}

bool decode_nvrm_message(struct gl_text text, struct announcement *ret)
{
	char joined[CAUSE_SIZE];

	join_lines(text, joined);
	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		const struct diagnosis *diagnosis = messages[i].diagnosis;

		if (!matches(&messages[i], text_of(joined), ret->address))
			continue;
		/* Without the function, as in the Xid that may have said the same. */
		ret->may_repeat = diagnosis == &gpu_fell_off || diagnosis == &start_failed;
		if (ret->may_repeat)
			ret->address[strlen(ret->address) - 1] = '\0';
		return diagnose(ret, diagnosis == &refused ? &probe_topic : &nvidia_topic, 0,
				diagnosis, "NVRM: %s", joined);
	}
	return false;
}
