// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Decodes mlx5's messages on cables, power, firmware and resets. A function has one port. */
#include "fabric/nic/nic.h"
#include "listen/decode.h"

#define DRIVER "mlx5_core"
#define VENDOR_MELLANOX 0x15b3
#define THE_PORT 1
#define SEVERITY_ERROR 3 /* as in syslog */

const struct topic mlx5_topic = {
	.name = "mlx5", .origin = FROM_NIC_DRIVER, .vendor = VENDOR_MELLANOX, .link_prefix = "rdma"
};

static const struct diagnosis reset_begun = { .meaning = MEANS_RESET_BEGUN };
static const struct diagnosis changed = { .meaning = MEANS_CHANGED };
static const struct diagnosis hint = { .meaning = MEANS_HINT };

#define RELOAD \
	"Drain the node, and reload the NIC's driver or power-cycle. If it recurs, have the NIC serviced."
#define CHECK_SLOT "Check the NIC's power cable, and the power that its slot can supply."

DIAGNOSIS(fatal, FATAL, "nic-firmware-fatal", "a fatal error in its firmware or hardware",
	  "The driver should reset the NIC. If it does not, drain and power-cycle the node.");
DIAGNOSIS(reset_failed, FATAL, "reset-failed", "that its reset has failed",
	  "Drain and power-cycle the node. If it recurs, have the NIC serviced.");
DIAGNOSIS(not_started, FATAL, "init-failed", "that its firmware did not start",
	  "Drain and power-cycle the node. If it recurs, have the NIC serviced.", .gave_up = true);
/* The driver logs nothing when the firmware carries on, so these must not drain a node for good. */
DIAGNOSIS(hung, WARNING, "nic-firmware-hang", "that its firmware does not answer", RELOAD);
DIAGNOSIS(firmware_error, WARNING, "nic-firmware-error", "an error in its firmware", RELOAD);
DIAGNOSIS(firmware_notice, NOTE, "nic-firmware-error", "a minor issue in its firmware",
	  "None, unless it recurs.");
DIAGNOSIS(hot, WARNING, "nic-hot", "that it or its transceiver is too hot",
	  "Check the fans and the airflow at the NIC, then acknowledge.");
DIAGNOSIS(powered_down, WARNING, "nic-slot-power", "that its slot has too little power for a port",
	  CHECK_SLOT);
/* This tells what the slot advertises, and the NIC may run well even so. */
DIAGNOSIS(low_power, NOTE, "nic-slot-power", "that its slot advertises too little power",
	  "None while its ports work. " CHECK_SLOT);
/* The reader sees whether the port is down. */
DIAGNOSIS(module_error, NOTE, "nic-module-error", "an error in its cable or transceiver",
	  "Reseat or replace the cable or the transceiver.");

/* The first pattern that matches the start of a message applies. The index serves as the code. */
static const struct message {
	const char *pattern;
	const struct diagnosis *diagnosis;
} messages[] = {
	{ "Port module*error*power*slot", &powered_down },
	{ "Port module*error*temperature", &hot },
	{ "Port module*error", &module_error },
	{ "Port module*unplugged", &hint },
	{ "Port module*disabled", &hint },
	{ "Port module*plugged", &changed },
	{ "*insufficient power*slot", &low_power },
	{ "High temperature", &hot },

	{ "Fatal error # detected", &fatal },
	{ "*cold reset*required", &fatal },
	{ "PCI slot*unavailable", &fatal },
	{ "Health issue*unrecoverable", &fatal },
	{ "Health issue*fatal", &fatal },
	{ "Health issue*temperature", &hot },
	{ "Health issue", &firmware_error },
	{ "*health*compromised", &hung },
	{ "*timeout*leak*command resource", &hung },
	{ "*CMD slots*stalled", &hung },
	{ "*timeout*command semaphore", &hint },
	{ "*timed out*waiting for a slot", &hint },
	{ "*No done completion", &hint },

	{ "health recovery*succe", &driver_loaded },
	{ "health recovery*fail", &reset_failed },
	{ "*flow aborted", &reset_failed },
	{ "Driver*error state", &reset_failed },
	{ "Firmware*not responsive", &reset_failed },
	{ "PCI link not ready", &reset_failed },
	{ "*wait vital failed", &reset_failed },
	{ "mlx5_pci_resume*device recovered", &driver_loaded },
	{ "mlx5_pci_resume*device failed", &reset_failed },
	{ "mlx5_pci_err_detected", &hint },
	{ "PCI channel offline", &hint },
	{ "NIC IFC still", &hint },
	{ "Sync Reset now", &reset_begun },
	{ "Sync Reset Unload", &reset_begun },
	{ "Got Device Reset", &reset_begun },

	/* The only line that each probe, reload and recovery logs. */
	{ "firmware version", &driver_loaded },
	{ "Firmware over*abort", &not_started },
	{ "Waiting for FW", &hint },
	{ "mlx5_init_one fail", &probe_failed },
	{ "mlx5_pci_init fail", &probe_failed },
};

/* Errors and warnings begin with "function:line:(pid 1): ". */
static const char *skip_origin(const char *message)
{
	struct gl_text text = text_of(message + strcspn(message, ": "));

	return decode_pattern(&text, ":#:(pid #): ") ? text.pos : message;
}

static bool has_low_severity(const char *message)
{
	struct gl_text text = text_of(message);
	u64 severity;

	return decode_pattern(&text, "*severity (") && gl_text_number(&text, 10, &severity) &&
	       severity > SEVERITY_ERROR;
}

bool nic_decode_message(struct log_decoder *decoder, const char *driver, const char *message,
			struct announcement *ret)
{
	if (!gl_streq(driver, DRIVER))
		return false;
	message = skip_origin(message);

	for (u32 i = 0; i < ARRAY_SIZE(messages); i++) {
		const struct diagnosis *diagnosis = messages[i].diagnosis;

		if (!text_matches(text_of(message), messages[i].pattern))
			continue;
		if (diagnosis == &firmware_error && has_low_severity(message))
			diagnosis = &firmware_notice;
		ret->port = text_matches(text_of(message), "Port module") ? THE_PORT : NO_PORT;
		return diagnose(ret, &mlx5_topic, i, diagnosis, "mlx5: %s", message);
	}
	return false;
}

/* "mlx5_core 0000:1a:00.0 eth0: Link down". It says no more than the reader, but says it sooner. */
bool nic_decode_line(const char *line, struct announcement *ret)
{
	struct gl_text text = text_of(line);
	char address[GL_ID_SIZE];
	const char *message;

	if (!gl_text_take(&text, DRIVER " ") || !decode_address(&text, true, address) ||
	    !gl_text_take(&text, " "))
		return false;
	message = text.pos;
	text.pos += strcspn(text.pos, ":");
	if (!decode_pattern(&text, ": Link down") && !decode_pattern(&text, ": Link up"))
		return false;
	gl_set_string(ret->address, address);
	ret->port = THE_PORT;
	return diagnose(ret, &mlx5_topic, ARRAY_SIZE(messages), &changed, "mlx5: %s", message);
}
