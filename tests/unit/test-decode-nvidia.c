// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Each Xid and SXid must mean the same in the log and from its tracepoint. */
#include "listen/decode.h"
#include "model/announcements.h"
#include "unit.h"

#define DEVICE "0000:05:00"
#define WORDS "(0x00000001 0x00000000 0x00000000 0x00000000 0x00000000 0x00000000)"

struct example {
	u32 code;
	const char *text;
	const char *expected; /* the meaning, any reason and any port; empty if it is ignored */
};

static void expect(bool decoded, const struct announcement *found, const char *source,
		   const char *expected)
{
	char words[CAUSE_SIZE] = "";

	if (decoded) {
		const struct diagnosis *diagnosis = found->diagnosis;
		int len = snprintf(words, sizeof(words), "%s%s%s", meaning_name(diagnosis->meaning),
				   diagnosis->reason ? " " : "", diagnosis->reason ?: "");

		if (found->port != NO_PORT && !diagnosis->whole_switch)
			snprintf(words + len, sizeof(words) - len, " %d", found->port);
	}
	if (strcmp(words, expected) != 0)
		fail_msg("\"%s\" gives \"%s\", not \"%s\"", source, words, expected);
}

static void expect_line(const char *line, const char *expected)
{
	struct log_decoder decoder = {};
	struct announcement found;

	expect(decode_log_line(&decoder, line, &found), &found, line, expected);
}

static void expect_each(enum trace_kind kind, const char *prefix, const struct example *examples)
{
	for (const struct example *each = examples; each->code; each++) {
		struct trace_record record = { .kind = kind,
					       .code = each->code,
					       .device = DEVICE ".0" };
		struct announcement found;
		char line[2 * CAUSE_SIZE];

		snprintf(line, sizeof(line), "%s%u, %s", prefix, each->code, each->text);
		expect_line(line, each->expected);
		snprintf(record.text, sizeof(record.text), "%s\n", each->text);
		expect(decode_trace_record(&record, &found), &found, record.text, each->expected);
	}
}

#define EXPECT_SXIDS(...)                                                      \
	expect_each(TRACE_SXID, "nvidia-nvswitch0: SXid (PCI:" DEVICE ".0): ", \
		    (struct example[]){ __VA_ARGS__, {} })
#define EXPECT_XIDS(...)       \
	expect_each(TRACE_XID, \
		    "NVRM: Xid (PCI:" DEVICE "): ", (struct example[]){ __VA_ARGS__, {} })

static void a_dying_switch_is_fatal_without_saying_so(void **state)
{
	EXPECT_SXIDS(
		{ 10004, "PMGR OVERT Threshold reached. Shutting Down", "fatal switch-failed" },
		{ 10006, "NVSWITCH Temperature 111C | OVERT Threshold 110C",
		  "fatal switch-failed" },
		{ 10007, "IO failure", "fatal switch-failed" },
		{ 26001, "Failed to reset SOE(0)", "fatal switch-failed" },
		{ 26002, "SOE init failed(2)", "fatal switch-failed" },
		{ 26006, "SOE HALTED", "fatal switch-failed" },
		{ 26008, "SOE Watchdog error", "fatal switch-failed" },
		{ 27002, "Failed to init CCI(0)", "fatal switch-failed" },
		{ 28003, "OSFP Thermal Overt Activated", "fatal switch-failed" });
}

static void an_error_of_the_whole_switch_names_no_port(void **state)
{
	EXPECT_SXIDS(
		{ 10008, "Fatal, Firmware initialization failure (0x1/0x2", "fatal switch-failed" },
		{ 10009, "Fatal, Firmware recovery mode (0x0/0x0", "fatal switch-failed" },
		{ 10001, "Fatal, Unexpected PRI error", "fatal switch-failed" },
		{ 12001, "Fatal, Link 07 egress crossbar overflow", "fatal switch-failed" },
		{ 22010, "Fatal, Link 07 MINION Watchdog timer ran out", "fatal switch-failed" },
		{ 11013, "Fatal, Link 07 ingress header DBE", "fatal switch-error 7" });
}

static void what_a_switch_survives_is_a_warning(void **state)
{
	EXPECT_SXIDS(
		{ 12001, "Non-fatal, Link 07 egress crossbar overflow", "warning switch-error 7" },
		{ 12002, "Non-fatal, Link 07 egress packet route", "warning switch-error 7" },
		{ 25010, "ALI Training failure. Info 0x1234", "warning training-failed" },
		{ 26003, "Failed to post command to SOE. Data {0x1}", "warning switch-error" },
		{ 26004, "Timed out while waiting for SOE command", "warning switch-error" },
		{ 26004, "Fatal, Timed out while waiting for SOE command",
		  "warning switch-error" });
}

static void an_unknown_sxid_is_no_note(void **state)
{
	EXPECT_SXIDS({ 31001, "Something new", "warning switch-error" },
		     { 31001, "Non-fatal, Link 08 something new", "warning switch-error 8" },
		     { 31001, "FATAL: link 9 something new", "fatal switch-error 9" },
		     { 31001, "Uncorrectable error in a new block", "fatal switch-failed" },
		     { 31001, "Voltage too low. Shutting down", "fatal switch-failed" },
		     { 19061, "Non-fatal, Link 08 CREQ RAM DAT ECC DBE Error",
		       "warning switch-error 8" });
}

static void what_a_healthy_switch_logs_opens_no_problem(void **state)
{
	EXPECT_SXIDS(
		{ 22013, "Non-fatal, Link 44 Minion Link DLREQ interrupt", "corrected 44" },
		{ 22013, "Severity 0 Engine instance 44 Sub-engine instance 00", "" },
		{ 22013, "Data {0x0000002c, 0x0000002c}", "" },
		{ 26006, "SOE HALT data[0] = 0x1", "" },
		{ 10001, "Non-fatal, PRI WRITE SYS error, instance=3, chiplet=0",
		  "note switch-error" },
		{ 10005, "Thermal Slowdown Disengaged | Links Thermal Mode OFF", "corrected" },
		{ 10010, "Failed to disable non-fatal/legacy interrupts.", "note switch-error" },
		{ 11012, "Non-fatal, Link 03 ingress header ECC", "note switch-error 3" },
		{ 20001, "Non-fatal, Link 03 TX Replay Error", "note switch-error 3" });
}

static void xids_of_links_and_of_a_dying_gpu_are_decoded(void **state)
{
	EXPECT_XIDS({ 62, "00000001 00000000", "fatal firmware-stuck" },
		    { 110, "SEC_FAULT: _FAULT_WDG", "lost fell-off-bus" },
		    { 121, "anything", "warning c2c-error" },
		    { 143, "FSP fuse error check has failed. Status = 0x1.", "fatal init-failed" },
		    { 150, "MSE degraded  Fatal   XC0 i0 Link -1 " WORDS, "fatal nvlink-error" },
		    { 158, "anything", "fatal firmware-stuck" },
		    { 166, "anything", "warning nvlink-error" },
		    { 167, "PRI RSP Timeout: Reg 0x1", "fatal pcie-error" },
		    { 169, "anything", "fatal firmware-stuck" },
		    { 170, "NVLE  Fatal   XC0 i0 Link 04 " WORDS, "fatal nvlink-error 4" },
		    { 175, "Timeout after 6s of waiting for RPC response", "fatal firmware-stuck" },
		    { 176, "PCIe_Correctable_Error Threshold 1 Exceeded", "warning pcie-error" },
		    { 182, "PCIE_RESET_FAILURE: Classification: 1", "fatal reset-failed" });
}

static void a_reworded_or_new_xid_keeps_its_severity(void **state)
{
	EXPECT_XIDS({ 74, "NVLINK: Fatal error detected on link 3 (0x2)", "fatal nvlink-error 3" },
		    { 121, "Uncorrectable C2C error", "fatal c2c-error" },
		    { 145, "RLW Non-Fatal XC0 i0 link 4 " WORDS, "note nvlink-error 4" },
		    { 145, "RLW Severe XC0 i0 Link 4 " WORDS, "warning nvlink-error 4" },
		    { 146, "TLW: fatal error, port 7", "fatal nvlink-error" },
		    { 146, "TLW: non-fatal error, port 7", "warning nvlink-error" },
		    { 190, "NEW_UNIT  Fatal   XC0 i0 Link 02 " WORDS, "fatal nvlink-error 2" },
		    { 190, "Uncorrectable NVLink error", "fatal nvlink-error" },
		    { 190, "Fatal NVLink-C2C error", "fatal c2c-error" },
		    { 190, "PCIE_FATAL_SOMETHING", "fatal pcie-error" });
}

static void look_alikes_are_ignored(void **state)
{
	static const char *const lines[] = {
		"NVRM: Xid (PCI:" DEVICE "): 190, pid=1, name=NVLink fatal, Something new",
		"NVRM: Xid (PCI:" DEVICE "): 190, pid=1, name=, PCIe fatal, Something new",
		"NVRM: GPU " DEVICE ".0: RmInitAdapter succeeded!",
		"NVRM: GPU " DEVICE ".0: GPU serial number is 1.",
		"NVRM: GPU " DEVICE ".0 is already bound to vfio-pci.",
		"NVRM: GPU at PCI:" DEVICE ": GPU-0",
		"NVRM: Ignoring probe for VF " DEVICE ".4 ",
		"NVRM: The NVIDIA probe routine was not called for 1 device(s).",
		"NVRM: fallen off the bus and is not responding to commands.",
		"a.out[1]: segfault at 0 in NVRM: GPU " DEVICE ".0: GPU has fallen off the bus.",
		"audit: name=\"NVRM: NVRM: GPU " DEVICE ".0: RmInitAdapter failed!\"",
		"nvidia-nvswitch: Probing device " DEVICE ".0, Vendor Id = 0x10de",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		expect_line(lines[i], "");
	EXPECT_XIDS({ 31, "Fatal MMU fault over NVLink", "" },
		    { 140, "An uncorrectable ECC error detected DRAM:1, PCIE:0", "" },
		    { 163, "PSHC disengaged due to timeout event", "" },
		    { 190, "Fatal error in a decoder", "" }, { 190, "Nonfatal PCIe event", "" });
}

static void text_that_a_user_chose_is_no_message(void **state)
{
	static const char *const quotations[][2] = {
		{ "NVRM: API mismatch: the client 'a' (pid 1)\nNVRM: has the version ", ", but" },
		{ "NVRM: API mismatch: the client has the version ", ", but" },
		{ "tmpfs: Unknown parameter '", "'" },
		{ "overlayfs: unrecognized mount option \"", "\" or missing value" },
		{ "process '/tmp/", "' started with executable stack" },
		{ "NVRM: a[12]: unhandled exception: DABT (lower EL), in ", "[400000+1000]" },
		{ "cgroup: fork rejected by pids controller in /user.slice/", "" },
	};
	static const char *const messages[] = {
		"NVRM: Xid (PCI:" DEVICE "): 79, ",
		"NVRM: GPU " DEVICE ".0: GPU has fallen off the bus.",
		"nvidia-nvswitch0: SXid (PCI:" DEVICE ".0): 10006, ",
		"NVRM: GPU0 marked Degraded",
	};
	char line[CAUSE_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(quotations); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(messages); j++) {
			snprintf(line, sizeof(line), "%s%s%s", quotations[i][0], messages[j],
				 quotations[i][1]);
			expect_line(line, "");
		}
	}
}

static void a_message_without_an_address_is_a_hint(void **state)
{
	expect_line("NVRM: knvlinkSetDegradedMode_IMPL: GPU2 marked Degraded for error on linkId 1",
		    "hint");
	expect_line("NVRM: GPU1 knvlinkDiscoverPostRxDetLinks_GH100: Getting peer0's "
		    "postRxDetLinkMask failed!",
		    "hint");
	expect_line("nvidia-nvswitch2: Blacklisted nvswitch device", "hint");
	expect_line("nvidia-nvswitch2: Interrupts disabled to avoid a storm", "hint");
	expect_line("nvidia-nvswitch2: using MSI", "");
	expect_line("NVRM: knvlinkCoreGetRemoteDeviceInfo_IMPL: Skipping on GPU0", "");
	expect_line("md: disk 0 marked Degraded", "");
}

static void a_message_may_share_its_record(void **state)
{
	expect_line("NVRM: status=0x1 [a/b] NVRM: Xid (PCI:" DEVICE "): 79, ", "lost fell-off-bus");
	expect_line("NVRM: Ignoring probe for VF " DEVICE ".4 NVRM: GPU " DEVICE
		    ".0: GPU has fallen off the bus.",
		    "lost fell-off-bus");
	expect_line("NVRM: The NVIDIA GPU " DEVICE ".0 (PCI ID: 10de:1db5)\n"
		    "NVRM: installed in this system is not supported by open\nNVRM: nvidia.ko",
		    "hint");
}

UNIT_MAIN(cmocka_unit_test(a_dying_switch_is_fatal_without_saying_so),
	  cmocka_unit_test(an_error_of_the_whole_switch_names_no_port),
	  cmocka_unit_test(what_a_switch_survives_is_a_warning),
	  cmocka_unit_test(an_unknown_sxid_is_no_note),
	  cmocka_unit_test(text_that_a_user_chose_is_no_message),
	  cmocka_unit_test(a_message_without_an_address_is_a_hint),
	  cmocka_unit_test(what_a_healthy_switch_logs_opens_no_problem),
	  cmocka_unit_test(xids_of_links_and_of_a_dying_gpu_are_decoded),
	  cmocka_unit_test(a_reworded_or_new_xid_keeps_its_severity),
	  cmocka_unit_test(look_alikes_are_ignored),
	  cmocka_unit_test(a_message_may_share_its_record))
