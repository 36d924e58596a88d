// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Each rule of find_suspects(). */
#include "suspects.h"

static void a_node_without_parts_has_no_suspect(void **state)
{
	clear();
	assert_named("");
}

static void timeouts_and_replays_are_named_in_any_window_at_any_load(void **state)
{
	static const u64 windows[] = { 2000, HOUR_MS, 24 * HOUR_MS };
	struct part_sums *part;

	for (unsigned int i = 0; i < 4 * ARRAY_SIZE(windows); i++) {
		u64 ms = windows[i / 4], bytes = ms * 10000000;

		switched(8, 18);
		add_ports(8, true);
		vec_for_each(part, &parts) {
			part->window.seen_ms = ms;
			carry(&part->window, i % 4 == 1 && part->record.type ? bytes : 0);
		}
		/* Only the culprits are busy, or only their GPU and they. */
		carry_on(&ports, 3, i % 4 > 1, bytes);
		carry_on(&links, i % 4 == 2 ? 20 : 18, i % 4 == 2 ? 1 : i % 4 == 3 ? 18 : 0, bytes);
		*count_of(&ports, 3, C(ACK_TIMEOUTS)) = 20000;
		*count_of(&links, 20, C(REPLAYS)) = 800;
		*count_of(&links, 20, C(RECOVERIES)) = 8;
		find();
		assert_int_equal(suspects.count, 2);
		assert_non_null(strstr(named(), "nic3/link1"));
		assert_non_null(strstr(named(), "gpu1/link2"));
	}
}

static void the_sentence_gives_the_figures(void **state)
{
	switched(8, 18);
	add_ports(8, true);
	count_on_all(&links, C(REPLAYS), 3);
	*count_of(&ports, 3, C(ACK_TIMEOUTS)) = 20000;
	*count_of(&links, 20, C(REPLAYS)) = 800;
	*count_of(&links, 20, C(RECOVERIES)) = 8;
	assert_named("nic3/link1 gpu1/link2");
	assert_why(0, "It had 20,000 ack timeouts, against none for a typical sibling.");
	assert_why(
		1,
		"It had 800 replays and 8 recoveries, against 3 and none for a typical sibling.");
	assert_string_equal(suspect(0)->reason, "timeouts");
	assert_true(counter_set_has(suspect(1)->plotted, C(REPLAYS)));
	assert_false(counter_set_has(suspect(1)->plotted, C(CRC_ERRORS)));
}

static void a_few_errors_are_no_suspect(void **state)
{
	switched(8, 18);
	*count_of(&links, 0, C(REPLAYS)) = 15;
	*count_of(&links, 1, C(RECOVERIES)) = 2;
	assert_named("");
	*count_of(&links, 0, C(REPLAYS)) = 24;
	assert_named("gpu0/link0");

	rails(2);
	*count_of(&ports, 0, C(RECOVERIES)) = 6;
	set_bit(at(&ports, 1)->record.provided, C(RECOVERIES));
	assert_named("nic0/link1");
}

static void a_part_without_siblings_or_past_needs_a_high_count(void **state)
{
	rails(1);
	*count_of(&ports, 0, C(ACK_TIMEOUTS)) = 300;
	*count_of(&ports, 0, C(PAUSE_RECEIVED)) = 10000000;
	assert_named("");
	*count_of(&ports, 0, C(PAUSE_RECEIVED)) = 0;
	*count_of(&ports, 0, C(ACK_TIMEOUTS)) = 20000;
	assert_named("nic0/link1");
	give_past(&ports, WEEK_MS, 0, C(ACK_TIMEOUTS), 168 * 15000);
	assert_named("");
}

static void a_busier_link_may_count_more(void **state)
{
	rails(8);
	carry_on(&ports, 0, 8, TB);
	count_on_all(&ports, C(RETRANSMISSIONS), 1000);
	*count_of(&ports, 0, C(RETRANSMISSIONS)) = 10000;
	assert_named("nic0/link1");
	carry_on(&ports, 0, 1, 3 * TB);
	assert_named("");
	carry_on(&ports, 0, 1, 30 * TB);
	assert_named("");

	count_on_all(&ports, C(SYMBOL_ERRORS), 1);
	*count_of(&ports, 0, C(SYMBOL_ERRORS)) = 100;
	assert_named("");
	*count_of(&ports, 0, C(SYMBOL_ERRORS)) = 450;
	assert_named("nic0/link1");
}

static void idle_siblings_say_nothing_of_busy_ones(void **state)
{
	switched(8, 18);
	carry_on(&links, 0, 36, TB);
	for (unsigned int i = 0; i < 36; i++)
		*count_of(&links, i, C(REPLAYS)) = 60;
	assert_named("");
	*count_of(&links, 1, C(REPLAYS)) = 600;
	assert_named("gpu0/link1");
}

static void a_device_is_as_busy_as_it_says_or_as_its_links(void **state)
{
	switched(8, 2);
	*count_of(&gpus, 0, C(PCIE_REPLAYS)) = *count_of(&gpus, 1, C(PCIE_REPLAYS)) = 80;
	assert_named("gpu0 gpu1");
	carry_on(&links, 0, 4, TB);
	assert_named("");
	carry_on(&links, 0, 4, 0);
	*count_of(&gpus, 0, KEY_BUSY_MS) = *count_of(&gpus, 1, KEY_BUSY_MS) = HOUR_MS;
	assert_named("");
}

static void senders_are_not_compared_with_receivers(void **state)
{
	rails(8);
	for (unsigned int i = 0; i < 8; i++) {
		*count_of(&ports, i, i < 2 ? C(TRANSMIT_BYTES) : C(RECEIVE_BYTES)) = TB;
		*count_of(&ports, i, C(RETRANSMISSIONS)) = i < 2 ? 5000 : 0;
	}
	assert_named("");
}

static void the_time_seen_is_allowed_for(void **state)
{
	rails(8);
	for (unsigned int i = 1; i < 8; i++)
		at(&ports, i)->window.seen_ms = HOUR_MS / 3;
	count_on_all(&ports, C(SYMBOL_ERRORS), 100);
	*count_of(&ports, 0, C(SYMBOL_ERRORS)) = 900;
	assert_named("");

	rails(8);
	count_on_all(&ports, C(SYMBOL_ERRORS), 100);
	*count_of(&ports, 0, C(SYMBOL_ERRORS)) = 400;
	at(&ports, 0)->window.seen_ms = HOUR_MS / 10;
	assert_named("nic0/link1");
	assert_why(0, "It had 400 symbol errors, against 10 for a typical sibling.");
}

static void only_like_parts_that_have_the_counter_are_siblings(void **state)
{
	for (unsigned int way = 0; way < 7; way++) {
		rails(8);
		for (unsigned int i = 0; i < 2; i++)
			*count_of(&ports, i, C(SYMBOL_ERRORS)) = 100;
		for (unsigned int i = 2; i < 8; i++) {
			struct part_sums *port = at(&ports, i);

			port->record.product = way == 1;
			port->record.bandwidth = way == 2;
			port->record.beside_gpu = way != 3;
			port->record.link_layer[0] = way == 4 ? 'x' : '\0';
			if (way == 5)
				memset(port->record.provided, 0, sizeof(port->record.provided));
			if (way == 6)
				set_bit(port->saturated, C(SYMBOL_ERRORS));
		}
		assert_named(way ? "" : "nic0/link1 nic1/link1");
	}
}

static void an_uplink_without_siblings_is_compared_with_all_uplinks(void **state)
{
	add_gpus(4);
	for (unsigned int i = 0; i < 9; i++)
		vec_append(&links, add_part(GPULINK_KIND_GPU, i % 4, GPULINK_LINK_TYPE_PCIE, i / 4,
					    gpu_counters));
	/* Hops differ. */
	for (unsigned int i = 0; i < 4; i++)
		*count_of(&links, i, C(PCIE_REPLAYS)) = 400;
	assert_named("");
	*count_of(&links, 8, C(AER_CORRECTABLE)) = 48;
	assert_named("gpu0/link2");
	give_past(&links, WEEK_MS, 0, C(AER_CORRECTABLE), 168 * 48);
	give_past(&links, WEEK_MS, 0, C(PCIE_REPLAYS), 168 * 400);
	assert_named("");
}

static void idle_siblings_can_show_that_a_count_is_usual(void **state)
{
	rails(8);
	carry_on(&ports, 0, 2, TB);
	*count_of(&ports, 0, C(SYMBOL_ERRORS)) = 50;
	assert_named("nic0/link1");
	for (unsigned int i = 2; i < 8; i++)
		*count_of(&ports, i, C(SYMBOL_ERRORS)) = 20;
	assert_named("");
}

static void a_saturated_count_is_a_lower_bound(void **state)
{
	rails(8);
	*count_of(&ports, 0, C(SYMBOL_ERRORS)) = 535;
	set_bit(at(&ports, 0)->saturated, C(SYMBOL_ERRORS));
	assert_named("nic0/link1");
	assert_why(0, "It had at least 535 symbol errors, against none for a typical sibling.");
}

static void unsettled_growth_is_no_evidence_but_a_drop_is(void **state)
{
	rails(8);
	at(&ports, 0)->unsettled[C(SYMBOL_ERRORS)] = 60000;
	at(&ports, 0)->unsettled[C(LINK_DOWNED)] = 1;
	assert_named("");
	at(&ports, 0)->unsettled[C(DOWN_EVENTS)] = 1;
	assert_named("nic0/link1");
	assert_why(0, "It had 1 drop, against none for a typical sibling.");
}

static void time_down_comes_before_time_degraded_and_errors(void **state)
{
	rails(8);
	*count_of(&ports, 0, C(SYMBOL_ERRORS)) = 900;
	*count_of(&ports, 1, KEY_DEGRADED_MS) = 600000;
	*count_of(&ports, 2, KEY_DOWN_MS) = 45000;
	*count_of(&ports, 3, KEY_DOWN_MS) = HOUR_MS;
	at(&ports, 3)->record.expected = false;
	assert_named("nic2/link1 nic1/link1 nic0/link1");
	assert_why(0, "It spent 45 s down, against none for a typical sibling.");
}

static void drops_of_all_links_are_told_once(void **state)
{
	switched(8, 18);
	count_on_all(&links, C(DOWN_EVENTS), 1);
	*count_of(&links, 40, C(DOWN_EVENTS)) = 9;
	assert_named("gpu2/link4 gpu0/link0");
	assert_string_equal(suspect(1)->reason, "all-siblings");
}

static void the_tail_of_the_fec_histogram_counts_more_than_its_body(void **state)
{
	switched(8, 18);
	count_on_all(&links, C(FEC_BIN0), TB);
	count_on_all(&links, C(FEC_BIN1), 1000000);
	count_on_all(&links, C(FEC_BIN8), 1);
	*count_of(&links, 0, C(FEC_BIN1)) = 20000000;
	*count_of(&links, 1, C(FEC_BIN9)) = *count_of(&links, 1, C(FEC_BIN14)) = 20;
	assert_named("gpu0/link1");
}

static void culprits_do_not_mask_each_other(void **state)
{
	/* The more there are, the further they must be from the rest. */
	static const u64 counts[] = { 0, 300, 300, 600, 600, 20000, 20000 };

	for (unsigned int culprits = 1; culprits < ARRAY_SIZE(counts); culprits++) {
		rails(8);
		count_on_all(&ports, C(ACK_TIMEOUTS), 30);
		for (unsigned int i = 1; i < culprits; i++)
			*count_of(&ports, i, C(ACK_TIMEOUTS)) = counts[culprits] + i;
		*count_of(&ports, 0, C(ACK_TIMEOUTS)) = 1000000;
		find();
		assert_int_equal(suspects.count, culprits);
		assert_ptr_equal(suspect(0)->part, at(&ports, 0));
	}
}

static void a_cable_is_told_once_at_its_worse_end(void **state)
{
	mesh(4);
	mesh_link(0, 1)->window.values[C(REPLAYS)] = 700;
	mesh_link(1, 0)->window.values[C(CRC_ERRORS)] = 900;
	mesh_link(2, 3)->window.values[C(REPLAYS)] = 100;
	assert_named("gpu1/link0 gpu2/link3");
	assert_non_null(strstr(suspect(0)->why, "its other end, gpu0/link1,"));
}

static void the_other_end_is_a_sibling_of_last_resort(void **state)
{
	mesh(8);
	carry_between(0, 1, TB);
	mesh_link(0, 1)->window.values[C(REPLAYS)] = 100;
	assert_named("gpu0/link1");
	mesh_link(1, 0)->window.values[C(REPLAYS)] = 100;
	assert_named("");
	mesh_link(0, 1)->window.values[C(REPLAYS)] = mesh_link(1, 0)->window.values[C(REPLAYS)] =
		800;
	assert_named("gpu0/link1");
}

static void a_link_stands_out_from_its_own_past(void **state)
{
	rails(1);
	carry_on(&ports, 0, 1, TB);
	*count_of(&ports, 0, C(SYMBOL_ERRORS)) = 200;
	give_past(&ports, WEEK_MS, 168 * TB, C(SYMBOL_ERRORS), 168 * 10);
	assert_named("nic0/link1");
	assert_why(0, "It had 200 symbol errors, against 10 at its own past rate.");

	/* The same errors for each byte, an idle week, and a short past. */
	give_past(&ports, WEEK_MS, 10 * TB, C(SYMBOL_ERRORS), 168 * 10);
	assert_named("");
	give_past(&ports, WEEK_MS, 0, C(SYMBOL_ERRORS), 0);
	assert_named("");
	give_past(&ports, HOUR_MS / 10, TB, C(SYMBOL_ERRORS), 0);
	assert_named("");
}

static void a_quiet_link_that_turns_as_noisy_as_the_others_is_named(void **state)
{
	rails(8);
	count_on_all(&ports, C(SYMBOL_ERRORS), 100);
	give_past(&ports, WEEK_MS, 0, C(SYMBOL_ERRORS), 168 * 100);
	assert_named("");
	at(&ports, 5)->past.values[C(SYMBOL_ERRORS)] = 168;
	assert_named("nic5/link1");
}

static void siblings_that_rose_together_are_told_once(void **state)
{
	rails(8);
	carry_on(&ports, 0, 8, TB);
	count_on_all(&ports, C(ACK_TIMEOUTS), 500);
	*count_of(&ports, 6, C(ACK_TIMEOUTS)) = 600;
	assert_named("");
	give_past(&ports, WEEK_MS, 0, C(ACK_TIMEOUTS), 0);
	assert_named("");
	give_past(&ports, WEEK_MS, 168 * TB, C(ACK_TIMEOUTS), 168 * 2);
	assert_named("nic6/link1");
	assert_string_equal(suspect(0)->reason, "all-siblings");
	assert_non_null(strstr(suspect(0)->why, "8 of 8"));

	*count_of(&ports, 2, C(ACK_TIMEOUTS)) = 90000;
	assert_named("nic2/link1 nic6/link1");
}

static void many_timeouts_on_all_siblings_need_no_past(void **state)
{
	rails(8);
	carry_on(&ports, 0, 8, TB);
	count_on_all(&ports, C(ACK_TIMEOUTS), 20000);
	*count_of(&ports, 6, C(ACK_TIMEOUTS)) = 21000;
	assert_named("nic6/link1");
	assert_string_equal(suspect(0)->reason, "all-siblings");
	assert_non_null(strstr(suspect(0)->why, "8 among 8"));
	give_past(&ports, WEEK_MS, 168 * TB, C(ACK_TIMEOUTS), 168 * 20000ULL);
	assert_named("");
}

static void a_common_rise_without_load_must_be_high(void **state)
{
	rails(8);
	give_past(&ports, WEEK_MS, 0, C(SYMBOL_ERRORS), 168);
	count_on_all(&ports, C(SYMBOL_ERRORS), 100);
	assert_named("");
	count_on_all(&ports, C(SYMBOL_ERRORS), 700);
	assert_named("nic0/link1");
}

static void a_link_that_lags_its_bundle_is_named(void **state)
{
	switched(8, 18);
	carry_on(&links, 0, 36, TB);
	assert_named("");
	carry_on(&links, 5, 1, TB / 2);
	assert_named("");
	carry_on(&links, 5, 1, TB / 10);
	carry_on(&links, 6, 1, 0);
	assert_named("gpu0/link6 gpu0/link5");
	assert_why(1, "It carried 200 GB, against 2.0 TB for a typical sibling.");

	/* A bandwidth mode. */
	carry_on(&links, 3, 4, 0);
	assert_named("");
}

static void little_traffic_or_a_link_half_seen_proves_nothing(void **state)
{
	switched(2, 18);
	carry_on(&links, 1, 35, 1000000);
	assert_named("");
	carry_on(&links, 1, 35, TB);
	assert_named("gpu0/link0");
	at(&links, 0)->window.seen_ms = HOUR_MS / 2;
	assert_named("");
	at(&links, 0)->window.seen_ms = HOUR_MS;
	set_bit(at(&links, 0)->saturated, C(RECEIVE_BYTES));
	assert_named("");
}

static void traffic_that_is_uneven_everywhere_proves_nothing(void **state)
{
	unsigned int alarms = 0;

	for (unsigned int run = 0; run < 200; run++) {
		switched(8, run % 2 ? 18 : 4);
		for (unsigned int i = 0; i < links.count; i++)
			carry_on(&links, i, 1, noise() % 1000 * (TB / 1000));
		alarms += !!*named();
	}
	assert_in_range(alarms, 0, 4);
}

static void links_to_the_cpu_may_lag(void **state)
{
	struct part_sums *link;

	switched(2, 6);
	carry_on(&links, 1, 11, TB);
	vec_for_each(link, &links) {
		link->record.peer_kind = GPULINK_KIND_CPU;
		gl_set_string(link->record.peer_device, "cpu0");
	}
	assert_named("");
}

static void a_cable_that_lags_in_a_busy_mesh_is_named(void **state)
{
	for (unsigned int job = 4; job <= 8; job += 4) {
		mesh(8);
		for (unsigned int a = 0; a < job; a++)
			for (unsigned int b = 0; b < a; b++)
				carry_between(a, b, TB);
		assert_named("");
		carry_between(1, 2, TB / 10);
		assert_named("gpu1/link2");
	}
}

static void rings_and_chains_in_a_mesh_are_healthy(void **state)
{
	for (unsigned int job = 2; job <= 8; job++) {
		mesh(8);
		for (unsigned int stride = 1; stride <= 3 && stride < job; stride++) {
			for (unsigned int a = 0; a < job; a++) {
				carry_between(a, (a + stride) % job, TB);
				if (stride == 1 && a == job - 2)
					assert_named("");
			}
			assert_named("");
		}
	}
}

static void a_rail_that_lags_is_named_unless_its_gpu_is_idle(void **state)
{
	rails(8);
	count_on_all(&gpus, KEY_BUSY_MS, HOUR_MS);
	for (unsigned int busy = 0; busy <= 4; busy++) {
		carry_on(&ports, 0, busy, TB);
		assert_named("");
	}
	carry_on(&ports, 0, 7, TB);
	assert_named("nic7/link1");
	*count_of(&gpus, 7, KEY_BUSY_MS) = 0;
	assert_named("");
}

static void ports_for_storage_may_lag(void **state)
{
	rails(8);
	add_ports(4, false);
	carry_on(&ports, 0, 11, TB);
	assert_named("");

	/* In a guest, nothing tells them from the rails but their number. */
	add_gpus(8);
	add_ports(9, false);
	carry_on(&ports, 0, 8, TB);
	assert_named("");
}

static void five_thousand_parts_are_judged_alike(void **state)
{
	switched(MAX_GPUS, 19);
	for (unsigned int i = 0; i < links.count; i++) {
		carry_on(&links, i, 1, TB + i * 7919 % 1000 * (TB / 2000));
		*count_of(&links, i, C(REPLAYS)) = 40 + noise() % 40;
	}
	*count_of(&links, 4000, C(REPLAYS)) = 800;
	assert_named("gpu210/link10");
}

UNIT_MAIN(cmocka_unit_test(a_node_without_parts_has_no_suspect),
	  cmocka_unit_test(timeouts_and_replays_are_named_in_any_window_at_any_load),
	  cmocka_unit_test(the_sentence_gives_the_figures),
	  cmocka_unit_test(a_few_errors_are_no_suspect),
	  cmocka_unit_test(a_part_without_siblings_or_past_needs_a_high_count),
	  cmocka_unit_test(a_busier_link_may_count_more),
	  cmocka_unit_test(idle_siblings_say_nothing_of_busy_ones),
	  cmocka_unit_test(a_device_is_as_busy_as_it_says_or_as_its_links),
	  cmocka_unit_test(senders_are_not_compared_with_receivers),
	  cmocka_unit_test(the_time_seen_is_allowed_for),
	  cmocka_unit_test(only_like_parts_that_have_the_counter_are_siblings),
	  cmocka_unit_test(an_uplink_without_siblings_is_compared_with_all_uplinks),
	  cmocka_unit_test(idle_siblings_can_show_that_a_count_is_usual),
	  cmocka_unit_test(a_saturated_count_is_a_lower_bound),
	  cmocka_unit_test(unsettled_growth_is_no_evidence_but_a_drop_is),
	  cmocka_unit_test(time_down_comes_before_time_degraded_and_errors),
	  cmocka_unit_test(drops_of_all_links_are_told_once),
	  cmocka_unit_test(the_tail_of_the_fec_histogram_counts_more_than_its_body),
	  cmocka_unit_test(culprits_do_not_mask_each_other),
	  cmocka_unit_test(a_cable_is_told_once_at_its_worse_end),
	  cmocka_unit_test(the_other_end_is_a_sibling_of_last_resort),
	  cmocka_unit_test(a_link_stands_out_from_its_own_past),
	  cmocka_unit_test(a_quiet_link_that_turns_as_noisy_as_the_others_is_named),
	  cmocka_unit_test(siblings_that_rose_together_are_told_once),
	  cmocka_unit_test(many_timeouts_on_all_siblings_need_no_past),
	  cmocka_unit_test(a_common_rise_without_load_must_be_high),
	  cmocka_unit_test(a_link_that_lags_its_bundle_is_named),
	  cmocka_unit_test(little_traffic_or_a_link_half_seen_proves_nothing),
	  cmocka_unit_test(traffic_that_is_uneven_everywhere_proves_nothing),
	  cmocka_unit_test(links_to_the_cpu_may_lag),
	  cmocka_unit_test(a_cable_that_lags_in_a_busy_mesh_is_named),
	  cmocka_unit_test(rings_and_chains_in_a_mesh_are_healthy),
	  cmocka_unit_test(a_rail_that_lags_is_named_unless_its_gpu_is_idle),
	  cmocka_unit_test(ports_for_storage_may_lag),
	  cmocka_unit_test(five_thousand_parts_are_judged_alike))
