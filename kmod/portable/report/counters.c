// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/names.h>

#define COUNTER(id, name, class, error_grade, ...) \
	[GL_COUNTER(id)] = { name, GL_CLASS_##class, .grade = GL_GRADE_##error_grade, __VA_ARGS__ }

/*
 * Some errors have no grade. Every change of speed causes PCIe recoveries. NAKs repeat the
 * replays, failed recoveries the recoveries, and CXL's correctable errors AER's. Discards and
 * overruns come from congestion. FEC corrects errors on a healthy link all the time.
 */
static const struct counter {
	const char *name;
	enum gl_counter_class class;
	enum gl_counter_grade grade;
	bool minor;
} counters[] = {
	{ "unknown", GL_CLASS_ERRORS, .grade = GL_GRADE_NONE },
	COUNTER(TRANSMIT_BYTES, "transmit_bytes", TRAFFIC, NONE),
	COUNTER(RECEIVE_BYTES, "receive_bytes", TRAFFIC, NONE),
	COUNTER(DOWN_EVENTS, "down_events", DROPS, NONE),
	COUNTER(OUTAGES, "outages", DROPS, NONE),
	COUNTER(AER_CORRECTABLE, "aer_correctable", ERRORS, CORRECTED),
	COUNTER(AER_NONFATAL, "aer_nonfatal", ERRORS, RECOVERED),
	COUNTER(AER_FATAL, "aer_fatal", ERRORS, UNCORRECTED),
	COUNTER(PEER_AER_CORRECTABLE, "peer_aer_correctable", ERRORS, CORRECTED),
	COUNTER(PEER_AER_NONFATAL, "peer_aer_nonfatal", ERRORS, RECOVERED),
	COUNTER(PEER_AER_FATAL, "peer_aer_fatal", ERRORS, UNCORRECTED),
	COUNTER(PCIE_REPLAYS, "pcie_replays", ERRORS, CORRECTED),
	COUNTER(PCIE_REPLAY_ROLLOVERS, "pcie_replay_rollovers", ERRORS, RECOVERED),
	COUNTER(PCIE_RECOVERIES, "pcie_recoveries", ERRORS, NONE),
	COUNTER(PCIE_PEER_RECOVERIES, "pcie_peer_recoveries", ERRORS, NONE),
	COUNTER(PCIE_NAKS_SENT, "pcie_naks_sent", ERRORS, NONE),
	COUNTER(PCIE_NAKS_RECEIVED, "pcie_naks_received", ERRORS, NONE),
	COUNTER(XGMI_CORRECTABLE, "xgmi_correctable", ERRORS, CORRECTED),
	COUNTER(XGMI_UNCORRECTABLE, "xgmi_uncorrectable", ERRORS, UNCORRECTED),
	COUNTER(XGMI_DEFERRED, "xgmi_deferred", ERRORS, RECOVERED),
	COUNTER(TRANSMIT_PACKETS, "transmit_packets", TRAFFIC, NONE),
	COUNTER(RECEIVE_PACKETS, "receive_packets", TRAFFIC, NONE),
	COUNTER(REPLAYS, "replays", ERRORS, CORRECTED),
	COUNTER(BACK_TO_BACK_REPLAYS, "back_to_back_replays", ERRORS, CORRECTED),
	COUNTER(RECOVERIES, "recoveries", ERRORS, RECOVERED),
	COUNTER(RECOVERY_FAILURES, "recovery_failures", ERRORS, NONE, .minor = true),
	COUNTER(CRC_ERRORS, "crc_errors", ERRORS, CORRECTED),
	COUNTER(DATA_CRC_ERRORS, "data_crc_errors", ERRORS, CORRECTED),
	COUNTER(ECC_ERRORS, "ecc_errors", ERRORS, CORRECTED),
	COUNTER(MALFORMED_PACKETS, "malformed_packets", ERRORS, CORRECTED, .minor = true),
	COUNTER(BUFFER_OVERRUNS, "buffer_overruns", ERRORS, NONE, .minor = true),
	COUNTER(RECEIVE_ERRORS, "receive_errors", ERRORS, CORRECTED),
	COUNTER(RECEIVE_REMOTE_ERRORS, "receive_remote_errors", ERRORS, CORRECTED, .minor = true),
	COUNTER(RECEIVE_GENERAL_ERRORS, "receive_general_errors", ERRORS, CORRECTED, .minor = true),
	COUNTER(INTEGRITY_ERRORS, "integrity_errors", ERRORS, CORRECTED, .minor = true),
	COUNTER(TRANSMIT_DISCARDS, "transmit_discards", ERRORS, NONE, .minor = true),
	COUNTER(EFFECTIVE_ERRORS, "effective_errors", ERRORS, CORRECTED),
	COUNTER(SYMBOL_ERRORS, "symbol_errors", ERRORS, CORRECTED),
	COUNTER(FEC_BIN0, "fec_bin0", HISTOGRAM, NONE),
	COUNTER(FEC_BIN1, "fec_bin1", HISTOGRAM, NONE),
	COUNTER(FEC_BIN2, "fec_bin2", HISTOGRAM, NONE),
	COUNTER(FEC_BIN3, "fec_bin3", HISTOGRAM, NONE),
	COUNTER(FEC_BIN4, "fec_bin4", HISTOGRAM, NONE),
	COUNTER(FEC_BIN5, "fec_bin5", HISTOGRAM, NONE),
	COUNTER(FEC_BIN6, "fec_bin6", HISTOGRAM, NONE),
	COUNTER(FEC_BIN7, "fec_bin7", HISTOGRAM, NONE),
	COUNTER(FEC_BIN8, "fec_bin8", HISTOGRAM, NONE),
	COUNTER(FEC_BIN9, "fec_bin9", HISTOGRAM, NONE),
	COUNTER(FEC_BIN10, "fec_bin10", HISTOGRAM, NONE),
	COUNTER(FEC_BIN11, "fec_bin11", HISTOGRAM, NONE),
	COUNTER(FEC_BIN12, "fec_bin12", HISTOGRAM, NONE),
	COUNTER(FEC_BIN13, "fec_bin13", HISTOGRAM, NONE),
	COUNTER(FEC_BIN14, "fec_bin14", HISTOGRAM, NONE),
	COUNTER(FEC_BIN15, "fec_bin15", HISTOGRAM, NONE),
	COUNTER(CXL_CORRECTABLE, "cxl_correctable", ERRORS, NONE),
	COUNTER(CXL_UNCORRECTABLE, "cxl_uncorrectable", ERRORS, UNCORRECTED),
	COUNTER(LINK_DOWNED, "link_downed", ERRORS, NONE),
	COUNTER(RECEIVE_DISCARDS, "receive_discards", ERRORS, NONE),
	COUNTER(FEC_CORRECTED_BLOCKS, "fec_corrected_blocks", ERRORS, NONE),
	COUNTER(FEC_CORRECTED_BITS, "fec_corrected_bits", ERRORS, NONE),
	COUNTER(FEC_UNCORRECTABLE_BLOCKS, "fec_uncorrectable_blocks", ERRORS, CORRECTED),
	COUNTER(TRANSMIT_WAIT, "transmit_wait", CONGESTION, NONE),
	COUNTER(ECN_MARKED_PACKETS, "ecn_marked_packets", CONGESTION, NONE),
	COUNTER(CNP_SENT, "cnp_sent", CONGESTION, NONE),
	COUNTER(CNP_HANDLED, "cnp_handled", CONGESTION, NONE),
	COUNTER(CNP_IGNORED, "cnp_ignored", CONGESTION, NONE),
	COUNTER(RETRANSMISSIONS, "retransmissions", CONGESTION, NONE),
	COUNTER(ACK_TIMEOUTS, "ack_timeouts", CONGESTION, NONE),
	COUNTER(SEQUENCE_ERRORS, "sequence_errors", CONGESTION, NONE),
	COUNTER(OUT_OF_SEQUENCE, "out_of_sequence", CONGESTION, NONE),
	COUNTER(PAUSE_SENT, "pause_sent", CONGESTION, NONE),
	COUNTER(PAUSE_RECEIVED, "pause_received", CONGESTION, NONE),
	COUNTER(PFC_SENT0, "pfc_sent0", CONGESTION, NONE),
	COUNTER(PFC_SENT1, "pfc_sent1", CONGESTION, NONE),
	COUNTER(PFC_SENT2, "pfc_sent2", CONGESTION, NONE),
	COUNTER(PFC_SENT3, "pfc_sent3", CONGESTION, NONE),
	COUNTER(PFC_SENT4, "pfc_sent4", CONGESTION, NONE),
	COUNTER(PFC_SENT5, "pfc_sent5", CONGESTION, NONE),
	COUNTER(PFC_SENT6, "pfc_sent6", CONGESTION, NONE),
	COUNTER(PFC_SENT7, "pfc_sent7", CONGESTION, NONE),
	COUNTER(PFC_RECEIVED0, "pfc_received0", CONGESTION, NONE),
	COUNTER(PFC_RECEIVED1, "pfc_received1", CONGESTION, NONE),
	COUNTER(PFC_RECEIVED2, "pfc_received2", CONGESTION, NONE),
	COUNTER(PFC_RECEIVED3, "pfc_received3", CONGESTION, NONE),
	COUNTER(PFC_RECEIVED4, "pfc_received4", CONGESTION, NONE),
	COUNTER(PFC_RECEIVED5, "pfc_received5", CONGESTION, NONE),
	COUNTER(PFC_RECEIVED6, "pfc_received6", CONGESTION, NONE),
	COUNTER(PFC_RECEIVED7, "pfc_received7", CONGESTION, NONE),
};
_Static_assert(ARRAY_SIZE(counters) == GL_COUNTERS, "a counter has no row");

const char *gl_counter_name(u32 counter)
{
	return GL_ROW(counters, counter).name;
}

enum gl_counter_class gl_counter_class(u32 counter)
{
	return GL_ROW(counters, counter).class;
}

enum gl_counter_grade gl_counter_grade(u32 counter)
{
	return GL_ROW(counters, counter).grade;
}

bool gl_counter_is_minor(u32 counter)
{
	return GL_ROW(counters, counter).minor;
}
