// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the kernel and the drivers log when a driver takes a device, or fails to. */
#include "listen/decode.h"

static const struct diagnosis loaded = { .meaning = MEANS_RESET_DONE, .loaded = true };

/* Whether it is a fault depends on whether the device is still without a driver. */
static const struct diagnosis failed = { .meaning = MEANS_HINT, .gave_up = true };

/* "[drm] Initialized amdgpu 3.64.0 for 0000:05:00.0 on minor 1"; older kernels add a date. */
static bool decode_amdgpu_start(struct gl_text text, struct announcement *ret)
{
	if (!gl_text_take(&text, "[drm] Initialized amdgpu "))
		return false;
	text = text_of(strstr(text.pos, " for ") ?: "");
	return gl_text_take(&text, " for ") && decode_address(&text, true, ret->address);
}

/* "nvidia: probe of 0000:05:00.0 failed with error -1", as kernels before 6.9 word it */
static bool decode_old_failure(struct gl_text text, struct announcement *ret)
{
	char address[GL_ID_SIZE];

	text.pos += strcspn(text.pos, ": ");
	if (!gl_text_take(&text, ": probe of ") || !decode_address(&text, true, address) ||
	    !gl_text_take(&text, " failed with error "))
		return false;
	gl_set_string(ret->address, address);
	return true;
}

/* NVIDIA's lines name no device, and so are about all of its own. */
bool decode_probe_line(const char *line, struct announcement *ret)
{
	struct gl_text text = text_of(line);

	if (gl_text_take(&text, "NVRM: loading NVIDIA UNIX ") || decode_amdgpu_start(text, ret))
		return diagnose(ret, TOPIC_PROBE, 0, &loaded, "%s", line);
	if (gl_text_take(&text, "NVRM: The NVIDIA probe routine failed for ") ||
	    decode_old_failure(text, ret))
		return diagnose(ret, TOPIC_PROBE, 0, &failed, "%s", line);
	return false;
}

bool decode_probe_message(const char *message, struct announcement *ret)
{
	struct gl_text text = text_of(message);

	return gl_text_take(&text, "probe with driver ") &&
	       strstr(text.pos, " failed with error ") &&
	       diagnose(ret, TOPIC_PROBE, 0, &failed, "%s", message);
}
