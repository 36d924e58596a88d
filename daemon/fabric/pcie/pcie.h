/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include "listen/decode.h"
#include "model/fabric.h"

extern const struct topic aer_topic, cxl_topic, port_topic;

bool pcie_decode_line(const char *line, struct announcement *ret);
bool pcie_decode_message(struct log_decoder *decoder, const char *driver, const char *message,
			 struct announcement *ret);
bool pcie_decode_trace(const struct trace_record *record, const char *text,
		       struct announcement *ret);
