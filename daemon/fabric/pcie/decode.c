// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What AER and CXL errors mean, and their trace records. The AER names are the kernel's. */
#include "fabric/pcie/pcie.h"

#define STATUS_BITS 32

const struct topic aer_topic = { .name = "aer", .origin = FROM_PCIE_PORT };
const struct topic firmware_topic = { .name = "firmware", .origin = FROM_PCIE_PORT };
const struct topic cxl_topic = { .name = "cxl",
				 .origin = FROM_PCIE_DEVICE,
				 .kind = GPULINK_KIND_CXL };
const struct topic port_topic = { .name = "port", .origin = FROM_PCIE_PORT };

static const char *const correctable_names[STATUS_BITS] = {
	[0] = "RxErr",	  [6] = "BadTLP",	[7] = "BadDLLP",     [8] = "Rollover",
	[12] = "Timeout", [13] = "NonFatalErr", [14] = "CorrIntErr", [15] = "HeaderOF",
};

static const char *const uncorrectable_names[STATUS_BITS] = {
	[0] = "Undefined",
	[4] = "DLP",
	[5] = "SDES",
	[12] = "TLP",
	[13] = "FCP",
	[14] = "CmpltTO",
	[15] = "CmpltAbrt",
	[16] = "UnxCmplt",
	[17] = "RxOF",
	[18] = "MalfTLP",
	[19] = "ECRC",
	[20] = "UnsupReq",
	[21] = "ACSViol",
	[22] = "UncorrIntErr",
	[23] = "BlockedTLP",
	[24] = "AtomicOpBlocked",
	[25] = "TLPBlockedErr",
	[26] = "PoisonTLPBlocked",
	[27] = "DMWrReqBlocked",
	[28] = "IDECheck",
	[29] = "MisIDETLP",
	[30] = "PCRC_CHECK",
	[31] = "TLPXlatBlocked",
};

static const char *const cxl_correctable_names[STATUS_BITS] = {
	"cache data ECC",	  "memory data ECC",	     "CRC threshold",  "retry threshold",
	"cache poison from peer", "memory poison from peer", "physical layer",
};

static const char *const cxl_uncorrectable_names[STATUS_BITS] = {
	[0] = "cache data parity",
	[1] = "cache address parity",
	[2] = "cache byte enable parity",
	[3] = "cache data ECC",
	[4] = "memory data parity",
	[5] = "memory address parity",
	[6] = "memory byte enable parity",
	[7] = "memory data ECC",
	[8] = "reinit threshold",
	[9] = "unrecognised encoding",
	[10] = "poison from peer",
	[11] = "receiver overflow",
	[14] = "internal error",
	[15] = "IDE transmit",
	[16] = "IDE receive",
};

static const struct aer_severity {
	const char *name;
	struct diagnosis diagnosis;
} severities[AER_SEVERITIES] = {
	/* The error thresholds decide how many nonfatal errors make a warning. */
	[AER_NONFATAL] = { "nonfatal",
			   { .meaning = MEANS_NOTE,
			     .reason = "pcie-error",
			     .summary = "an uncorrectable PCIe error that the link survived",
			     .action = "None, unless it recurs." } },
	[AER_FATAL] = { "fatal",
			{ .meaning = MEANS_FATAL,
			  .reason = "pcie-error",
			  .summary = "a fatal PCIe error",
			  .action = POWER_CYCLE } },
	[AER_CORRECTABLE] = { "correctable", { .meaning = MEANS_CORRECTED } },
};

DIAGNOSIS(cxl_uncorrectable, FATAL, "cxl-error", "an uncorrectable CXL protocol error",
	  "Drain and power-cycle the node: the device's memory may be corrupt.");

static bool diagnose_status(struct announcement *ret, const struct topic *topic, u32 status,
			    const struct diagnosis *diagnosis, const char *severity,
			    const char *const names[STATUS_BITS])
{
	char list[CAUSE_SIZE] = "";
	size_t len = 0;

	for (unsigned int bit = 0; bit < STATUS_BITS && len < sizeof(list); bit++)
		if (status & BIT(bit) && names[bit])
			len += snprintf(list + len, sizeof(list) - len, "%s%s", len ? ", " : ": ",
					names[bit]);
	return diagnose(ret, topic, status, diagnosis, "%s %s error 0x%08x at %s%s",
			topic == &aer_topic ? "AER" : "CXL", severity, status, ret->address, list);
}

bool decode_aer(u32 status, u32 severity, struct announcement *ret)
{
	return severity < AER_SEVERITIES &&
	       diagnose_status(ret, &aer_topic, status, &severities[severity].diagnosis,
			       severities[severity].name,
			       severity == AER_CORRECTABLE ? correctable_names :
							     uncorrectable_names);
}

const char *aer_correctable_name(u64 bit)
{
	return bit < STATUS_BITS ? correctable_names[bit] : NULL;
}

/* AER's own report follows if the record has the registers, and raises the note. */
bool decode_firmware_error(u32 severity, struct announcement *ret)
{
	static const struct diagnosis survived = { .meaning = MEANS_HINT };

	return diagnose(ret, &firmware_topic, severity,
			severity == AER_NONFATAL ? &survived : &severities[severity].diagnosis,
			"Firmware reports a %s PCIe error at %s", severities[severity].name,
			ret->address);
}

static bool decode_cxl(u32 status, bool corrected, struct announcement *ret)
{
	if (corrected)
		return diagnose_status(ret, &cxl_topic, status,
				       &severities[AER_CORRECTABLE].diagnosis, "correctable",
				       cxl_correctable_names);
	return diagnose_status(ret, &cxl_topic, status, &cxl_uncorrectable, "uncorrectable",
			       cxl_uncorrectable_names);
}

bool decode_port_change(const char *message, bool retrained, struct announcement *ret)
{
	static const struct diagnosis slot = { .meaning = MEANS_HINT };
	static const struct diagnosis speed = { .meaning = MEANS_CHANGED };

	return diagnose(ret, &port_topic, 0, retrained ? &speed : &slot, "Port %s: %s",
			ret->address, message);
}

bool pcie_decode_trace(const struct trace_record *record, const char *text,
		       struct announcement *ret)
{
	switch (record->kind) {
	case TRACE_AER:
		return decode_aer(record->code, record->severity, ret);
	case TRACE_CXL_CORRECTABLE:
	case TRACE_CXL_UNCORRECTABLE:
		return decode_cxl(record->code, record->kind == TRACE_CXL_CORRECTABLE, ret);
	case TRACE_PCIE_LINK:
	case TRACE_HOTPLUG:
		return decode_port_change(text, record->kind == TRACE_PCIE_LINK, ret);
	default:
		return false;
	}
}
