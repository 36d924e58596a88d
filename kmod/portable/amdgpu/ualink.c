// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The ualink directory: a GPU's place in its pod, from the driver's memory. It
 * says nothing of single ports. Its bandwidth (Mb/s) and latency (ns) are settings,
 * not measurements, and its subdirectories are for configuring, so none is read.
 */
#include "portable/amdgpu/amdgpu.h"

#define SOURCE "ualink"
#define NO_UUID "00000000-0000-0000-0000-000000000000"

static const char *const states[] = {
	[GPULINK_UALINK_STATE_UNCONFIGURED] = "unconfigured",
	[GPULINK_UALINK_STATE_CONFIGURED] = "configured",
	[GPULINK_UALINK_STATE_PPOD_CONFIGURED] = "ppod_configured",
	[GPULINK_UALINK_STATE_VPOD_CONFIGURED] = "vpod_configured",
	[GPULINK_UALINK_STATE_READY] = "ready",
	[GPULINK_UALINK_STATE_ACTIVE] = "active",
	[GPULINK_UALINK_STATE_ERROR] = "error",
};

static const char *const types[] = {
	[GPULINK_UALINK_TYPE_UALINK] = "UALink",
	[GPULINK_UALINK_TYPE_UALOE] = "UALoE",
};

static u32 value_of(const char *word, const char *const *words, unsigned int count)
{
	for (unsigned int value = 1; value < count; value++)
		if (gl_streq(words[value], word))
			return value;
	return 0;
}

static int read_u32(struct gl_attr *attr, const char *address, const char *name, u32 *to)
{
	u64 value;
	int ret = gl_attr_number(attr, address, name, 10, &value);

	if (ret)
		return ret;
	if (value > U32_MAX)
		return -EBADMSG;
	*to = value;
	return 0;
}

/* "0 1 2 3\n", or only the newline. */
static int read_members(struct gl_attr *attr, const char *address, struct gl_pod_members *members)
{
	int ret = gl_attr_read_device(attr, address, "ualink/vpod_active_accels");
	struct gl_text text = gl_attr_text(attr);
	u64 id;

	if (ret)
		return ret;
	while (!gl_text_take(&text, "\n")) {
		if (!gl_text_number(&text, 10, &id) || !gl_pod_add(members, id))
			return -EBADMSG;
		gl_text_take(&text, " ");
	}
	return text.pos == text.end ? 0 : -EBADMSG;
}

static int read_ppod(struct gl_attr *attr, const char *address, char uuid[GL_TEXT_SIZE])
{
	int ret = gl_attr_line(attr, address, "ualink/ppod_id", uuid, GL_TEXT_SIZE);

	if (ret)
		return ret;
	if (strlen(uuid) != strlen(NO_UUID) || uuid[strspn(uuid, "0123456789abcdef-")])
		return -EBADMSG;
	if (gl_streq(uuid, NO_UUID))
		memset(uuid, 0, GL_TEXT_SIZE);
	return 0;
}

static int read_pod(struct gl_ualink_info *ualink, struct gl_attr *attr, const char *address)
{
	char type[GL_ID_SIZE];
	int ret = gl_attr_line(attr, address, "ualink/link_type", type, sizeof(type));

	ualink->type = value_of(type, types, ARRAY_SIZE(types));
	ret = ret ?: read_u32(attr, address, "ualink/accel_id", &ualink->accelerator);
	ret = ret ?: read_ppod(attr, address, ualink->ppod);
	ret = ret ?: read_u32(attr, address, "ualink/ppod_size", &ualink->ppod_size);
	ret = ret ?: read_u32(attr, address, "ualink/vpod_id", &ualink->vpod);
	ret = ret ?: read_u32(attr, address, "ualink/vpod_size", &ualink->vpod_size);
	return ret ?: read_members(attr, address, &ualink->members);
}

void gl_ualink_read(struct gl_ualink_info *ualink, struct gl_gap *gap, struct gl_attr *attr,
		    const char *address)
{
	char word[GL_ID_SIZE];
	int ret = gl_attr_line(attr, address, "ualink/accel_state", word, sizeof(word));
	u32 state = value_of(word, states, ARRAY_SIZE(states));

	gl_ualink_clear(ualink);
	gap->cause = 0;
	if (ret == -ENOENT)
		return;
	if (!ret && !state && word[0]) {
		gl_gap_explain(gap, SOURCE, GPULINK_GAP_CAUSE_UNSUPPORTED,
			       "the state \"%s\" is unknown", word);
		return;
	}

	if (!ret)
		ret = state ? read_pod(ualink, attr, address) : -EBADMSG;
	gl_gap_from_error(gap, SOURCE, ret);
	/* A partly read pod would look like a smaller one, so keep only a state of "error". */
	if (ret)
		gl_ualink_clear(ualink);
	if (!ret || state == GPULINK_UALINK_STATE_ERROR)
		ualink->state = state;
}
