// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Boards that turn up at new addresses between two rounds of the judge. */
#include "base/clock.h"
#include "judge/judge.h"
#include "unit.h"
#include "model/reports.h"

static struct config config = { .grace_ns = 180 * NSEC_PER_SEC, .quiet_ns = DAY_NS };
static struct node node;

static void report(const char *address, const char *serial)
{
	struct gl_report report = {};

	gl_report_clear(&report);
	gl_set_string(report.info.device, address);
	gl_set_string(report.info.serial, serial);
	report.info.reader = GPULINK_READER_PCIE;
	report.info.kind = GPULINK_KIND_GPU;
	report.info.state = GPULINK_DEVICE_STATE_ACTIVE;
	report.sampled_ns = node.time.now_ns;
	report.lifetime_ms = 5000;
	node_take_report(&node, &report);
	gl_report_release(&report);
}

static void find_boards_at(const char *first, const char *second)
{
	node_begin_listing(&node, BIT(GPULINK_READER_PCIE));
	if (first) {
		report(first, "first");
		report(second, "second");
	}
	node_end_listing(&node, BIT(GPULINK_READER_PCIE));
	assert_true(judge(&node));
}

static void two_boards_that_move_leave_no_lost_address(void **state)
{
	node_init(&node, &config);
	node_set_clocks(&node, DAY_NS, DAY_NS);
	find_boards_at("0000:05:00.0", "0000:06:00.0");
	find_boards_at(NULL, NULL);
	assert_int_equal(node.problems.count, 2);
	find_boards_at("0000:15:00.0", "0000:16:00.0");
	assert_int_equal(node.problems.count, 0);
	assert_int_equal(node.devices.count, 2);
	node_release(&node);
}

UNIT_MAIN(cmocka_unit_test(two_boards_that_move_leave_no_lost_address))
