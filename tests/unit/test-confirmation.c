// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An announcement stands in for the confirming read: here that read never comes. */
#include "base/clock.h"
#include "listen/decode.h"
#include "judge/judge.h"
#include "unit.h"
#include "model/reports.h"

#define GPU "0000:05:00.0"

static struct config config = { .grace_ns = 180 * NSEC_PER_SEC, .quiet_ns = DAY_NS };
static struct node node;

static void report(u32 reader, bool suspect)
{
	struct gl_report report = {};

	node_set_clocks(&node, node.time.now_ns + NSEC_PER_MSEC, DAY_NS);
	gl_report_clear(&report);
	gl_set_string(report.info.device, GPU);
	report.info.reader = reader;
	report.info.kind = GPULINK_KIND_GPU;
	report.info.state = GPULINK_DEVICE_STATE_ACTIVE;
	report.info.flags = suspect ? GPULINK_REPORT_FLAGS_SETTLING : 0;
	report.sampled_ns = node.time.now_ns;
	report.lifetime_ms = 5000;

	for (unsigned int i = 0; i < 2 && reader == GPULINK_READER_NVML; i++) {
		struct gl_link *link = gl_report_add_link(&report);

		snprintf(link->name, sizeof(link->name), "nvlink%u", i);
		gl_set_string(link->peer_device, "nvfabric");
		link->peer_kind = GPULINK_KIND_SWITCH;
		link->type = GPULINK_LINK_TYPE_NVLINK;
		link->state = GPULINK_LINK_STATE_UP;
		link->flags = GPULINK_LINK_FLAGS_CONNECTED;
		link->last_up_ns = report.sampled_ns;
		if (suspect && i == 1)
			link->flags |= GPULINK_LINK_FLAGS_SUSPECT;
	}
	node_take_report(&node, &report);
	gl_report_release(&report);
}

static void announce(const char *line)
{
	struct log_decoder decoder = {};
	struct announcement decoded;

	assert_true(decode_log_line(&decoder, line, &decoded));
	announcements_take(&node, &decoded, &(struct arrival){ ANNOUNCER_LOG, .count = 1 });
}

static int set_up(void **state)
{
	node_init(&node, &config);
	node_set_clocks(&node, DAY_NS, DAY_NS);
	report(GPULINK_READER_PCIE, false);
	report(GPULINK_READER_NVML, false);
	node_end_listing(&node, BIT(GPULINK_READER_PCIE));
	return !judge(&node) || node.problems.count;
}

static int tear_down(void **state)
{
	node_release(&node);
	return 0;
}

static void one_reading_is_not_enough(void **state)
{
	report(GPULINK_READER_NVML, true);
	assert_false(judge(&node));
}

static void one_reading_and_an_announcement_are(void **state)
{
	announce("NVRM: Xid (PCI:0000:05:00): 74, NVLink: fatal error detected on link 1(0x0)");
	report(GPULINK_READER_NVML, true);
	assert_true(judge(&node));
	assert_int_equal(node.new_events.count, 1);
	assert_non_null(problem_find(&node, FAULT_LINK_DOWN, GPU "/nvlink1"));
}

static void a_corrected_error_confirms_nothing(void **state)
{
	announce("NVRM: Xid (PCI:0000:05:00): 137, RLW_RXPIPE interrupt hit on link 1 on GPU0");
	report(GPULINK_READER_NVML, true);
	assert_false(judge(&node));
}

static void an_earlier_announcement_confirms_nothing(void **state)
{
	announce("NVRM: Xid (PCI:0000:05:00): 74, NVLink: fatal error detected on link 1(0x0)");
	node_set_clocks(&node, node.time.now_ns + 2 * NSEC_PER_SEC, DAY_NS);
	report(GPULINK_READER_NVML, true);
	assert_false(judge(&node));
}

static void a_reader_that_is_stopped_leaves_no_drop_behind(void **state)
{
	report(GPULINK_READER_NVML, true);
	node_cancel_confirmations(&node, GPULINK_READER_NVML);
	node_set_clocks(&node, node.time.now_ns + NSEC_PER_SEC, DAY_NS);
	assert_true(judge(&node));
	assert_int_equal(node.new_events.count, 0);
}

static void nor_does_a_rebuild_bring_that_drop_back(void **state)
{
	report(GPULINK_READER_NVML, true);
	node_cancel_confirmations(&node, GPULINK_READER_NVML);
	node_remove_device(&node, node_get_device(&node, "0000:06:00.0", GPULINK_KIND_NIC), "");
	node_set_clocks(&node, node.time.now_ns + NSEC_PER_SEC, DAY_NS);
	assert_true(judge(&node));
	assert_int_equal(node.new_events.count, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

UNIT_MAIN(TEST(one_reading_is_not_enough), TEST(one_reading_and_an_announcement_are),
	  TEST(a_corrected_error_confirms_nothing), TEST(an_earlier_announcement_confirms_nothing),
	  TEST(a_reader_that_is_stopped_leaves_no_drop_behind),
	  TEST(nor_does_a_rebuild_bring_that_drop_back))
