// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Decodes what the PCI core, its port services and the firmware write to the kernel log. */
#include <gpulink/names.h>

#include "fabric/pcie/pcie.h"

/* What an unfinished error waits for. */
enum stage {
	WANTS_NOTHING,
	WANTS_DETAILS, /* a root port has received a message */
	WANTS_STATUS,
	WANTS_SEVERITY, /* the firmware has passed the registers on */
	WANTS_SECTION_TYPE,
	WANTS_DEVICE,
};

/* The link comes back and reads as healthy, but all below it has been reset under its driver. */
DIAGNOSIS(contained, FATAL, "pcie-error", "a PCIe error for which its link was cut", POWER_CYCLE);
DIAGNOSIS(not_reset, FATAL, "pcie-error", "that its link could not be reset after a PCIe error",
	  POWER_CYCLE);

/* Whether the device has survived is for the readers to find. */
static const struct diagnosis hint = { .meaning = MEANS_HINT };

/* Patterns match the start of a message. The index, from 1, serves as the code. */
static const struct {
	const char *pattern;
	const struct diagnosis *diagnosis;
} messages[] = {
	{ "DPC: containment event", &contained },
	{ "subordinate device reset failed", &not_reset },
	/* This one is also logged for a working device whose driver has no error handler. */
	{ "device recovery failed", &hint },
	{ "DPC: Data Link Layer Link Active not", &hint },
	{ "DPC: root port still busy", &hint },
	{ "EDR: EDR event", &hint },
	{ "pciehp: Slot(*): Power fault", &hint },
	{ "pciehp: Slot(*): No link", &hint },
	{ "pciehp: Slot(*): No device found", &hint },
	{ "pciehp: Slot(*): Cannot train link", &hint },
	{ "pciehp: Slot(*): Latch open", &hint },
	{ "pciehp: Slot(*): Powering off", &hint },
	{ "pciehp: Slot(*): Button press: will power off", &hint },
	{ "pciehp: *: no response from device", &hint },
	{ "Data Link Layer Link Active not", &hint },
	{ "broken device, retraining", &hint },
	{ "retraining failed", &hint },
	{ "not ready # ms after *giving up", &hint },
	{ "Unable to change power state *inaccessible", &hint },
};

static bool take_hex(struct gl_text *text, const char *pattern, u32 *ret_value)
{
	u64 value;

	if (!decode_pattern(text, pattern))
		return false;
	decode_pattern(text, "0x");
	if (!gl_text_number(text, 16, &value))
		return false;
	*ret_value = value;
	return true;
}

static bool take_status(struct gl_text text, const char *before, const char *between, u32 *ret)
{
	u32 status, mask;

	if (!take_hex(&text, before, &status) || !take_hex(&text, between, &mask))
		return false;
	*ret = status & ~mask;
	return true;
}

/* "Corrected", "Uncorrectable (Non-Fatal)", "recoverable" and the like; else AER_SEVERITIES. */
static u32 parse_severity(struct gl_text text)
{
	if (text_matches(text, "correct"))
		return AER_CORRECTABLE;
	if (text_matches(text, "uncorrect*non") || text_matches(text, "non*fatal") ||
	    text_matches(text, "recoverable"))
		return AER_NONFATAL;
	return text_matches(text, "uncorrect") || text_matches(text, "fatal") ? AER_FATAL :
										AER_SEVERITIES;
}

static struct unfinished_error *find_error(struct log_decoder *decoder, const char *address)
{
	for (unsigned int i = 0; i < MAX_UNFINISHED; i++)
		if (gl_streq(decoder->errors[i].address, address))
			return &decoder->errors[i];
	return NULL;
}

static void begin(struct log_decoder *decoder, const char *address, struct unfinished_error error)
{
	struct unfinished_error *place = find_error(decoder, address) ?: find_error(decoder, "");

	gl_set_string(error.address, address);
	*(place ?: &decoder->errors[decoder->next++ % MAX_UNFINISHED]) = error;
}

static bool finish(struct unfinished_error *error, u32 severity, struct announcement *ret)
{
	error->address[0] = '\0';
	return decode_aer(error->status, severity, ret);
}

/* An error from the firmware is logged without its severity, which the next lines give away. */
static bool find_severity(struct unfinished_error *error, struct gl_text text,
			  struct announcement *ret)
{
	u32 fatal_bits;
	u64 bit;

	if (take_hex(&text, "aer_uncor_severity: ", &fatal_bits))
		return finish(error, error->status & fatal_bits ? AER_FATAL : AER_NONFATAL, ret);
	if (!decode_pattern(&text, "[ ") || !gl_text_number(&text, 10, &bit) ||
	    !decode_pattern(&text, "] ") || !aer_correctable_name(bit))
		return false;
	/* No uncorrectable error has the bits 6 to 8, whatever they are called. */
	return ((bit >= 6 && bit <= 8) || text_matches(text, aer_correctable_name(bit)) ||
		(!bit && text_matches(text, "Receiver"))) &&
	       finish(error, AER_CORRECTABLE, ret);
}

static bool continue_error(struct unfinished_error *error, struct gl_text text,
			   struct announcement *ret)
{
	switch (error->stage) {
	case WANTS_DETAILS:
		return decode_pattern(&text, "found no error details for ") &&
		       decode_address(&text, true, ret->address) &&
		       finish(error, error->severity, ret);
	case WANTS_STATUS:
		return take_status(text, "device [*status/mask = ", "/", &error->status) &&
		       finish(error, error->severity, ret);
	default:
		return find_severity(error, text, ret);
	}
}

static bool decode_aer_line(struct log_decoder *decoder, struct gl_text text,
			    struct announcement *ret)
{
	struct unfinished_error error = {}, *unfinished;

	if (decode_pattern(&text, "PCIe Bus Error: severity = ") ||
	    decode_pattern(&text, "CXL Bus Error: severity = ")) {
		error.stage = WANTS_STATUS;
		error.severity = parse_severity(text);
		/* No status follows for a device that cannot be read. */
		if (text_matches(text, "*Inaccessible"))
			return decode_aer(0, error.severity, ret);
	} else if (take_status(text, "aer_status: ", "*aer_mask: ", &error.status)) {
		error.stage = WANTS_SEVERITY;
	} else if (text_matches(text, "*error message received from")) {
		decode_pattern(&text, "Multiple ");
		error.stage = WANTS_DETAILS;
		error.severity = parse_severity(text);
		/* Nothing more is logged if the source has stopped answering. */
		if (text_matches(text, "*no details"))
			return decode_pattern(&text, "*received from ") &&
			       decode_address(&text, true, ret->address) &&
			       decode_aer(0, error.severity, ret);
	}
	if (error.stage) {
		begin(decoder, ret->address, error);
		return false;
	}
	unfinished = find_error(decoder, ret->address);
	return unfinished && continue_error(unfinished, text, ret);
}

/* A section of a record gives its severity, its type and its device, in that order. */
static bool decode_record_line(struct unfinished_error *section, struct gl_text text,
			       struct announcement *ret)
{
	if (decode_pattern(&text, "Error #, type: ")) {
		section->severity = parse_severity(text);
		section->stage =
			section->severity < AER_SEVERITIES ? WANTS_SECTION_TYPE : WANTS_NOTHING;
	} else if (section->stage == WANTS_SECTION_TYPE && text_matches(text, "section*type: ")) {
		section->stage =
			text_matches(text, "section*type: PCIe") ? WANTS_DEVICE : WANTS_NOTHING;
	} else if (section->stage == WANTS_DEVICE && decode_pattern(&text, "device_id: ")) {
		section->stage = WANTS_NOTHING;
		return decode_address(&text, true, ret->address) &&
		       decode_firmware_error(section->severity, ret);
	}
	return false;
}

bool pcie_decode_message(struct log_decoder *decoder, const char *driver, const char *message,
			 struct announcement *ret)
{
	struct gl_text text = text_of(message);

	if (gl_streq(driver, FIRMWARE_RECORD))
		return decode_record_line(&decoder->record, text, ret);
	if (text_matches(text, "probe with driver *failed"))
		return diagnose(ret, &probe_topic, 0, &probe_failed, "%s", message);
	/* These two also have a tracepoint, whose records must match. */
	if (text_matches(text, "pciehp: Slot(*): Link Down") ||
	    text_matches(text, "pciehp: Slot(*): Card not present"))
		return decode_port_change(message, false, ret);

	decode_pattern(&text, "AER:");
	decode_pattern(&text, " ");
	for (unsigned int i = 0; i < ARRAY_SIZE(messages); i++)
		if (text_matches(text, messages[i].pattern))
			return diagnose(ret, &port_topic, i + 1, messages[i].diagnosis,
					"Port %s: %s", ret->address, message);
	return decode_aer_line(decoder, text, ret);
}

/* "DRIVER: probe of 0000:05:00.0 failed with error -1", as kernels before 6.9 word it */
bool pcie_decode_line(const char *line, struct announcement *ret)
{
	struct gl_text text = text_of(line + strcspn(line, ": "));

	return decode_pattern(&text, ": probe of ") && decode_address(&text, true, ret->address) &&
	       decode_pattern(&text, " failed") &&
	       diagnose(ret, &probe_topic, 0, &probe_failed, "%s", line);
}
