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

const char *gl_link_type_name(u32 type)
{
	static const char *const names[] = {
		[GPULINK_LINK_TYPE_PCIE] = "pcie",     [GPULINK_LINK_TYPE_XGMI] = "xgmi",
		[GPULINK_LINK_TYPE_NVLINK] = "nvlink", [GPULINK_LINK_TYPE_C2C] = "c2c",
		[GPULINK_LINK_TYPE_RDMA] = "rdma",     [GPULINK_LINK_TYPE_ETHERNET] = "ethernet",
	};

	return NAME_OF(names, type);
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

const char *gl_counter_name(u32 counter)
{
	static const char *const names[GL_COUNTERS] = {
		[GL_COUNTER(TRANSMIT_BYTES)] = "transmit_bytes",
		[GL_COUNTER(RECEIVE_BYTES)] = "receive_bytes",
		[GL_COUNTER(DOWN_EVENTS)] = "down_events",
		[GL_COUNTER(OUTAGES)] = "outages",
		[GL_COUNTER(AER_CORRECTABLE)] = "aer_correctable",
		[GL_COUNTER(AER_NONFATAL)] = "aer_nonfatal",
		[GL_COUNTER(AER_FATAL)] = "aer_fatal",
		[GL_COUNTER(PEER_AER_CORRECTABLE)] = "peer_aer_correctable",
		[GL_COUNTER(PEER_AER_NONFATAL)] = "peer_aer_nonfatal",
		[GL_COUNTER(PEER_AER_FATAL)] = "peer_aer_fatal",
		[GL_COUNTER(PCIE_REPLAYS)] = "pcie_replays",
		[GL_COUNTER(PCIE_REPLAY_ROLLOVERS)] = "pcie_replay_rollovers",
		[GL_COUNTER(PCIE_RECOVERIES)] = "pcie_recoveries",
		[GL_COUNTER(PCIE_PEER_RECOVERIES)] = "pcie_peer_recoveries",
		[GL_COUNTER(PCIE_NAKS_SENT)] = "pcie_naks_sent",
		[GL_COUNTER(PCIE_NAKS_RECEIVED)] = "pcie_naks_received",
		[GL_COUNTER(XGMI_CORRECTABLE)] = "xgmi_correctable",
		[GL_COUNTER(XGMI_UNCORRECTABLE)] = "xgmi_uncorrectable",
		[GL_COUNTER(XGMI_DEFERRED)] = "xgmi_deferred",
		[GL_COUNTER(TRANSMIT_PACKETS)] = "transmit_packets",
		[GL_COUNTER(RECEIVE_PACKETS)] = "receive_packets",
		[GL_COUNTER(REPLAYS)] = "replays",
		[GL_COUNTER(BACK_TO_BACK_REPLAYS)] = "back_to_back_replays",
		[GL_COUNTER(RECOVERIES)] = "recoveries",
		[GL_COUNTER(RECOVERY_FAILURES)] = "recovery_failures",
		[GL_COUNTER(CRC_ERRORS)] = "crc_errors",
		[GL_COUNTER(DATA_CRC_ERRORS)] = "data_crc_errors",
		[GL_COUNTER(ECC_ERRORS)] = "ecc_errors",
		[GL_COUNTER(MALFORMED_PACKETS)] = "malformed_packets",
		[GL_COUNTER(BUFFER_OVERRUNS)] = "buffer_overruns",
		[GL_COUNTER(RECEIVE_ERRORS)] = "receive_errors",
		[GL_COUNTER(RECEIVE_REMOTE_ERRORS)] = "receive_remote_errors",
		[GL_COUNTER(RECEIVE_GENERAL_ERRORS)] = "receive_general_errors",
		[GL_COUNTER(INTEGRITY_ERRORS)] = "integrity_errors",
		[GL_COUNTER(TRANSMIT_DISCARDS)] = "transmit_discards",
		[GL_COUNTER(EFFECTIVE_ERRORS)] = "effective_errors",
		[GL_COUNTER(SYMBOL_ERRORS)] = "symbol_errors",
		[GL_COUNTER(FEC_BIN0)] = "fec_bin0",
		[GL_COUNTER(FEC_BIN1)] = "fec_bin1",
		[GL_COUNTER(FEC_BIN2)] = "fec_bin2",
		[GL_COUNTER(FEC_BIN3)] = "fec_bin3",
		[GL_COUNTER(FEC_BIN4)] = "fec_bin4",
		[GL_COUNTER(FEC_BIN5)] = "fec_bin5",
		[GL_COUNTER(FEC_BIN6)] = "fec_bin6",
		[GL_COUNTER(FEC_BIN7)] = "fec_bin7",
		[GL_COUNTER(FEC_BIN8)] = "fec_bin8",
		[GL_COUNTER(FEC_BIN9)] = "fec_bin9",
		[GL_COUNTER(FEC_BIN10)] = "fec_bin10",
		[GL_COUNTER(FEC_BIN11)] = "fec_bin11",
		[GL_COUNTER(FEC_BIN12)] = "fec_bin12",
		[GL_COUNTER(FEC_BIN13)] = "fec_bin13",
		[GL_COUNTER(FEC_BIN14)] = "fec_bin14",
		[GL_COUNTER(FEC_BIN15)] = "fec_bin15",
		[GL_COUNTER(CXL_CORRECTABLE)] = "cxl_correctable",
		[GL_COUNTER(CXL_UNCORRECTABLE)] = "cxl_uncorrectable",
		[GL_COUNTER(LINK_DOWNED)] = "link_downed",
		[GL_COUNTER(RECEIVE_DISCARDS)] = "receive_discards",
		[GL_COUNTER(FEC_CORRECTED_BLOCKS)] = "fec_corrected_blocks",
		[GL_COUNTER(FEC_CORRECTED_BITS)] = "fec_corrected_bits",
		[GL_COUNTER(FEC_UNCORRECTABLE_BLOCKS)] = "fec_uncorrectable_blocks",
		[GL_COUNTER(TRANSMIT_WAIT)] = "transmit_wait",
		[GL_COUNTER(ECN_MARKED_PACKETS)] = "ecn_marked_packets",
		[GL_COUNTER(CNP_SENT)] = "cnp_sent",
		[GL_COUNTER(CNP_HANDLED)] = "cnp_handled",
		[GL_COUNTER(CNP_IGNORED)] = "cnp_ignored",
		[GL_COUNTER(RETRANSMISSIONS)] = "retransmissions",
		[GL_COUNTER(ACK_TIMEOUTS)] = "ack_timeouts",
		[GL_COUNTER(SEQUENCE_ERRORS)] = "sequence_errors",
		[GL_COUNTER(OUT_OF_SEQUENCE)] = "out_of_sequence",
		[GL_COUNTER(PAUSE_SENT)] = "pause_sent",
		[GL_COUNTER(PAUSE_RECEIVED)] = "pause_received",
		[GL_COUNTER(PFC_SENT0)] = "pfc_sent0",
		[GL_COUNTER(PFC_SENT1)] = "pfc_sent1",
		[GL_COUNTER(PFC_SENT2)] = "pfc_sent2",
		[GL_COUNTER(PFC_SENT3)] = "pfc_sent3",
		[GL_COUNTER(PFC_SENT4)] = "pfc_sent4",
		[GL_COUNTER(PFC_SENT5)] = "pfc_sent5",
		[GL_COUNTER(PFC_SENT6)] = "pfc_sent6",
		[GL_COUNTER(PFC_SENT7)] = "pfc_sent7",
		[GL_COUNTER(PFC_RECEIVED0)] = "pfc_received0",
		[GL_COUNTER(PFC_RECEIVED1)] = "pfc_received1",
		[GL_COUNTER(PFC_RECEIVED2)] = "pfc_received2",
		[GL_COUNTER(PFC_RECEIVED3)] = "pfc_received3",
		[GL_COUNTER(PFC_RECEIVED4)] = "pfc_received4",
		[GL_COUNTER(PFC_RECEIVED5)] = "pfc_received5",
		[GL_COUNTER(PFC_RECEIVED6)] = "pfc_received6",
		[GL_COUNTER(PFC_RECEIVED7)] = "pfc_received7",
	};

	return NAME_OF(names, counter);
}

enum gl_counter_class gl_counter_class(u32 counter)
{
	switch (counter) {
	case GL_COUNTER(TRANSMIT_BYTES):
	case GL_COUNTER(RECEIVE_BYTES):
	case GL_COUNTER(TRANSMIT_PACKETS):
	case GL_COUNTER(RECEIVE_PACKETS):
		return GL_CLASS_TRAFFIC;
	case GL_COUNTER(DOWN_EVENTS):
	case GL_COUNTER(OUTAGES):
		return GL_CLASS_DROPS;
	case GL_COUNTER(FEC_BIN0)... GL_COUNTER(FEC_BIN15):
		return GL_CLASS_HISTOGRAM;
	case GL_COUNTER(TRANSMIT_WAIT)... GL_COUNTER(PFC_RECEIVED7):
		return GL_CLASS_CONGESTION;
	default:
		return GL_CLASS_ERRORS;
	}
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
