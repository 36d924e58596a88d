/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include "listen/decode.h"
#include "model/fabric.h"

#define VENDOR_AMD 0x1002

extern const struct topic amdgpu_topic;

bool amd_decode_line(const char *line, struct announcement *ret);
bool amd_decode_message(struct log_decoder *decoder, const char *driver, const char *message,
			struct announcement *ret);
