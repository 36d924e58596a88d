// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "portable/sampler/tracker.h"
#include "unit.h"

/*
 * Each character is one reading: up, down, sleep, disabled (x), failed (?), failed
 * in a reset (r), or down too soon to confirm anything (D). Returns the last link.
 */
static struct gl_link follow(const char *readings)
{
	struct gl_tracker tracker = {};
	struct gl_report report = {};
	struct gl_link result = {};

	for (u64 now = 1; *readings; readings++, now++) {
		const char *states = "?udsx", *state = strchr(states, *readings | 0x20);
		struct gl_link *link;

		gl_report_clear(&report);
		report.sampled_ns = now;
		report.info.flags = *readings == 'r' ? GPULINK_REPORT_FLAGS_RESETTING : 0;
		link = gl_report_add_link(&report);
		gl_set_string(link->name, "xgmi1");
		link->state = state ? state - states : GPULINK_LINK_STATE_UNKNOWN;
		gl_tracker_update(&tracker, &report, now, *readings == 'D' ? 0 : now - 1);
		result = *link;
	}
	gl_tracker_release(&tracker);
	gl_report_release(&report);
	return result;
}

#define assert_follows(readings, shown, link_flags, downs, outages)              \
	do {                                                                     \
		struct gl_link link = follow(readings);                          \
                                                                                 \
		assert_int_equal(link.state, GPULINK_LINK_STATE_##shown);        \
		assert_int_equal(link.flags, link_flags);                        \
		assert_int_equal(link.counters[GL_COUNTER(DOWN_EVENTS)], downs); \
		assert_int_equal(link.counters[GL_COUNTER(OUTAGES)], outages);   \
	} while (0)

static void a_drop_shows_only_once_it_is_confirmed(void **state)
{
	assert_follows("ud", UP, GPULINK_LINK_FLAGS_SUSPECT, 0, 0);
	assert_follows("udD", UP, GPULINK_LINK_FLAGS_SUSPECT, 0, 0);
	assert_follows("udd", DOWN, 0, 1, 1);
	assert_follows("uxxddd", DOWN, 0, 1, 1);
	assert_follows("uddudd", DOWN, 0, 2, 2);
	assert_int_equal(follow("uudDdu").last_down_ns, 3);
}

static void a_drop_that_is_gone_by_then_is_counted_and_no_outage(void **state)
{
	assert_follows("udu", UP, 0, 1, 0);
}

static void a_drop_whose_second_read_fails_is_unconfirmed_until_a_read_succeeds(void **state)
{
	assert_follows("ud??", UNKNOWN, GPULINK_LINK_FLAGS_UNCONFIRMED, 1, 1);
	assert_follows("udrr", UNKNOWN, GPULINK_LINK_FLAGS_UNCONFIRMED, 1, 1);
	assert_follows("ud?d", DOWN, 0, 1, 1);
	assert_follows("ud?u", UP, 0, 1, 1);
}

static void a_failed_read_is_no_drop_and_hides_none(void **state)
{
	assert_follows("u?", UNKNOWN, 0, 0, 0);
	assert_follows("u?u", UP, 0, 0, 0);
	assert_follows("u?dd", DOWN, 0, 1, 1);
}

static void a_link_that_was_not_up_did_not_drop(void **state)
{
	assert_follows("d", UNKNOWN, GPULINK_LINK_FLAGS_SUSPECT, 0, 0);
	assert_follows("dd", DOWN, 0, 0, 0);
	assert_follows("urdd", DOWN, 0, 0, 0);
	assert_follows("urd?", UNKNOWN, 0, 0, 0);
}

static void sleep_is_no_drop(void **state)
{
	assert_follows("usus", SLEEP, 0, 0, 0);
	assert_follows("sdd", DOWN, 0, 1, 1);
}

UNIT_MAIN(cmocka_unit_test(a_drop_shows_only_once_it_is_confirmed),
	  cmocka_unit_test(a_drop_that_is_gone_by_then_is_counted_and_no_outage),
	  cmocka_unit_test(a_drop_whose_second_read_fails_is_unconfirmed_until_a_read_succeeds),
	  cmocka_unit_test(a_failed_read_is_no_drop_and_hides_none),
	  cmocka_unit_test(a_link_that_was_not_up_did_not_drop), cmocka_unit_test(sleep_is_no_drop))
