// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Pauses come from ethtool, which a simulated sysfs cannot show. So these reports are made here. */
#include "base/clock.h"
#include "judge/judge.h"
#include "model/reports.h"
#include "unit.h"

#define PORTS 4
#define BUSY 1000000000000ULL

static struct config config = { .quiet_ns = DAY_NS, .outlier_ratio = 10 };
static struct node node;
static u64 counters[PORTS][GL_COUNTERS];

static void report_port(unsigned int port)
{
	struct gl_report report = {};
	struct gl_link *link;

	gl_report_clear(&report);
	snprintf(report.info.device, sizeof(report.info.device), "nic%u", port);
	report.info.reader = GPULINK_READER_RDMA;
	report.info.kind = GPULINK_KIND_NIC;
	report.sampled_ns = node.time.now_ns;
	report.lifetime_ms = 5000;

	link = gl_report_add_link(&report);
	gl_set_string(link->name, "rdma1");
	link->type = GPULINK_LINK_TYPE_RDMA;
	link->state = GPULINK_LINK_STATE_UP;
	link->last_up_ns = report.sampled_ns;
	memcpy(link->counters, counters[port], sizeof(link->counters));
	node_take_report(&node, &report);
	gl_report_release(&report);
}

/* All ports have @traffic. The first counts a million of @pause a minute, and the others @usual. */
static const struct event *run(u32 traffic, u32 pause, u64 usual)
{
	for (unsigned int minute = 0; minute < 15; minute++) {
		s64 now_ns = node.time.now_ns + MINUTE_NS;

		node_set_clocks(&node, now_ns, now_ns);
		for (unsigned int port = 0; port < PORTS; port++) {
			counters[port][traffic] += BUSY;
			counters[port][pause] += port ? usual : 1000000;
			report_port(port);
		}
		assert_true(judge(&node));
	}
	assert_in_range(node.problems.count, 0, 1);
	return problem_find(&node, FAULT_LINK_ERRORS, "nic0/rdma1");
}

static int set_up(void **state)
{
	memset(counters, 0, sizeof(counters));
	node_init(&node, &config);
	node_set_clocks(&node, DAY_NS, DAY_NS);
	node_end_listing(&node, BIT(GPULINK_READER_PCIE) | BIT(GPULINK_READER_RDMA));
	return 0;
}

static int tear_down(void **state)
{
	node_release(&node);
	return 0;
}

static void assert_outlier(const struct event *problem, const char *words)
{
	assert_non_null(problem);
	assert_string_equal(problem->reason, "pause-outlier");
	assert_non_null(strstr(problem->message, words));
}

static void one_port_that_is_paused_stands_out(void **state)
{
	assert_outlier(run(GL_COUNTER(TRANSMIT_BYTES), GL_COUNTER(PFC_RECEIVED3), 1000),
		       "1000000 received pauses");
}

static void one_port_that_pauses_its_switch_stands_out(void **state)
{
	assert_outlier(run(GL_COUNTER(RECEIVE_BYTES), GL_COUNTER(PAUSE_SENT), 0), "sent pauses");
}

static void pauses_on_all_ports_do_not(void **state)
{
	assert_null(run(GL_COUNTER(TRANSMIT_BYTES), GL_COUNTER(PFC_RECEIVED3), 200000));
}

static void siblings_that_receive_nothing_have_no_cause_to_pause(void **state)
{
	assert_null(run(GL_COUNTER(TRANSMIT_BYTES), GL_COUNTER(PFC_SENT3), 0));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

UNIT_MAIN(TEST(one_port_that_is_paused_stands_out),
	  TEST(one_port_that_pauses_its_switch_stands_out), TEST(pauses_on_all_ports_do_not),
	  TEST(siblings_that_receive_nothing_have_no_cause_to_pause))
