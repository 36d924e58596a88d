/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the decoders of NVIDIA's messages share. */
#pragma once

#include "fabric/nvidia/nvidia.h"

extern const struct diagnosis gpu_fell_off;

/* Whether text of an unknown form calls its error fatal, or else uncorrectable. */
bool says_fatal(struct gl_text text);

bool decode_xid_line(struct gl_text text, struct announcement *ret);
bool decode_sxid_line(struct gl_text text, struct announcement *ret);
bool decode_xid(u32 code, const char *message, struct announcement *ret);
bool decode_sxid(u32 code, const char *message, struct announcement *ret);

/* Decodes what follows "NVRM: " in a message that has no Xid. */
bool decode_nvrm_message(struct gl_text text, struct announcement *ret);
