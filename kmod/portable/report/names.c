// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/names.h>

#define NAME_OF(table, value) \
	((value) < ARRAY_SIZE(table) && (table)[value] ? (table)[value] : "unknown")

const char *gl_reader_name(u32 reader)
{
	static const char *const names[] = {
		[GPULINK_READER_PCIE] = "pcie",		[GPULINK_READER_AMDGPU] = "amdgpu",
		[GPULINK_READER_NVML] = "nvml",		[GPULINK_READER_RDMA] = "rdma",
		[GPULINK_READER_ETHERNET] = "ethernet",
	};

	return NAME_OF(names, reader);
}

const char *gl_kind_name(u32 kind)
{
	static const char *const names[] = {
		[GPULINK_KIND_GPU] = "gpu", [GPULINK_KIND_SWITCH] = "switch",
		[GPULINK_KIND_CPU] = "cpu", [GPULINK_KIND_NIC] = "nic",
		[GPULINK_KIND_CXL] = "cxl",
	};

	return NAME_OF(names, kind);
}

const char *gl_device_state_name(u32 state)
{
	static const char *const names[] = {
		[GPULINK_DEVICE_STATE_ACTIVE] = "active",
		[GPULINK_DEVICE_STATE_SUSPENDED] = "suspended",
		[GPULINK_DEVICE_STATE_PASSTHROUGH] = "passthrough",
		[GPULINK_DEVICE_STATE_UNBOUND] = "unbound",
		[GPULINK_DEVICE_STATE_LOST] = "lost",
		[GPULINK_DEVICE_STATE_RELEASED] = "released",
	};

	return NAME_OF(names, state);
}

const char *gl_link_state_name(u32 state)
{
	static const char *const names[] = {
		[GPULINK_LINK_STATE_UP] = "up",
		[GPULINK_LINK_STATE_DOWN] = "down",
		[GPULINK_LINK_STATE_SLEEP] = "sleep",
		[GPULINK_LINK_STATE_DISABLED] = "disabled",
	};

	return NAME_OF(names, state);
}

const char *gl_slot_order_name(u32 order)
{
	static const char *const names[] = {
		[GPULINK_SLOT_ORDER_AUTO] = "auto",
		[GPULINK_SLOT_ORDER_PORT] = "port",
		[GPULINK_SLOT_ORDER_FIRMWARE] = "firmware",
	};

	return NAME_OF(names, order);
}

const char *gl_gap_cause_name(u32 cause)
{
	static const char *const names[] = {
		[GPULINK_GAP_CAUSE_UNSUPPORTED] = "unsupported",
		[GPULINK_GAP_CAUSE_DENIED] = "denied",
		[GPULINK_GAP_CAUSE_FAILED] = "failed",
		[GPULINK_GAP_CAUSE_MALFORMED] = "malformed",
		[GPULINK_GAP_CAUSE_BUSY] = "busy",
	};

	return NAME_OF(names, cause);
}

const char *gl_fabric_state_name(u32 state)
{
	static const char *const names[] = {
		[GPULINK_FABRIC_STATE_NOT_STARTED] = "not-started",
		[GPULINK_FABRIC_STATE_IN_PROGRESS] = "in-progress",
		[GPULINK_FABRIC_STATE_COMPLETED] = "completed",
	};

	return NAME_OF(names, state);
}

const char *gl_ualink_type_name(u32 type)
{
	static const char *const names[] = {
		[GPULINK_UALINK_TYPE_UALINK] = "ualink",
		[GPULINK_UALINK_TYPE_UALOE] = "ualoe",
	};

	return NAME_OF(names, type);
}

const char *gl_ualink_state_name(u32 state)
{
	static const char *const names[] = {
		[GPULINK_UALINK_STATE_UNCONFIGURED] = "unconfigured",
		[GPULINK_UALINK_STATE_CONFIGURED] = "configured",
		[GPULINK_UALINK_STATE_PPOD_CONFIGURED] = "ppod-configured",
		[GPULINK_UALINK_STATE_VPOD_CONFIGURED] = "vpod-configured",
		[GPULINK_UALINK_STATE_READY] = "ready",
		[GPULINK_UALINK_STATE_ACTIVE] = "active",
		[GPULINK_UALINK_STATE_ERROR] = "error",
	};

	return NAME_OF(names, state);
}

int gl_value_named(const char *(*name_of)(u32), u32 max, const char *name)
{
	for (u32 value = 0; value <= max; value++)
		if (gl_streq(name_of(value), name))
			return (int)value;
	return -EINVAL;
}

bool gl_id_valid(const char *id)
{
	return id[0] && id[0] != '.' && !id[strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789:._")];
}

int gl_id_compare(const char *a, const char *b)
{
	size_t a_len = strlen(a), b_len = strlen(b);
	size_t stem = strcspn(a, "0123456789");
	int order = strncmp(a, b, stem);

	if (!order && a_len != b_len && stem == strcspn(b, "0123456789"))
		return a_len < b_len ? -1 : 1;
	return strcmp(a, b);
}

void gl_make_printable(char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~')
			*text = '?';
}
