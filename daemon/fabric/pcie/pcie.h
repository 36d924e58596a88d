/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include "listen/decode.h"
#include "model/fabric.h"

#define POWER_CYCLE "Drain and power-cycle the node. If it recurs, have it serviced."

/* As in the kernel's linux/aer.h. */
enum {
	AER_NONFATAL,
	AER_FATAL,
	AER_CORRECTABLE,
	AER_SEVERITIES
};

/* The code of a message of the firmware's is its severity. */
extern const struct topic aer_topic, firmware_topic, cxl_topic, port_topic;

/* These complete @ret, which has the address. */
bool decode_aer(u32 status, u32 severity, struct announcement *ret);
bool decode_firmware_error(u32 severity, struct announcement *ret);
bool decode_port_change(const char *message, bool retrained, struct announcement *ret);
/* NULL if no correctable error has this bit. */
const char *aer_correctable_name(u64 bit);

bool pcie_decode_line(const char *line, struct announcement *ret);
bool pcie_decode_message(struct log_decoder *decoder, const char *driver, const char *message,
			 struct announcement *ret);
bool pcie_decode_trace(const struct trace_record *record, const char *text,
		       struct announcement *ret);

void pcie_count_firmware_errors(struct node *node);
void pcie_describe_acs(json_object *object, const struct node *node, const struct device *gpu);
