// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Each rule of find_suspects(), and how often it is right in seeded noise. */
#include <math.h>

#include "explain/suspects.h"
#include "unit.h"

#define C GL_COUNTER
#define HOUR_MS 3600000ULL
#define WEEK_MS (168 * HOUR_MS)
#define TB 1000000000000ULL
#define MAX_GPUS 256

static struct vec parts, suspects, links, ports, gpus;

static void clear(void)
{
	vec_free_items(&parts);
	vec_free_items(&suspects);
	vec_release(&links);
	vec_release(&ports);
	vec_release(&gpus);
}

static struct part_sums *at(const struct vec *vec, unsigned int index)
{
	assert_in_range(index, 0, vec->count - 1);
	return vec->items[index];
}

static void set_bit(u64 *set, unsigned int bit)
{
	set[bit / 64] |= 1ULL << bit % 64;
}

static struct part_sums *add_part(u32 kind, unsigned int device, u32 type, unsigned int link,
				  const unsigned int *counters)
{
	struct part_sums *part = new0(struct part_sums);
	struct part_record *record = &part->record;

	*record = (struct part_record){ .kind = kind, .type = type, .expected = true };
	sprintf(record->device, "%s%u", kind == GPULINK_KIND_GPU ? "gpu" : "nic", device);
	if (type)
		sprintf(record->link, "link%u", link);
	sprintf(part->subject, "%s%s%s", record->device, type ? "/" : "", record->link);
	while (*counters)
		set_bit(record->provided, *counters++);
	part->window.seen_ms = HOUR_MS;
	vec_append(&parts, part);
	return part;
}

#define BYTES C(TRANSMIT_BYTES), C(RECEIVE_BYTES)
static const unsigned int gpu_counters[] = { C(PCIE_REPLAYS), C(AER_CORRECTABLE), 0 };
static const unsigned int link_counters[] = { BYTES, C(REPLAYS), C(CRC_ERRORS), C(RECOVERIES), 0 };
static const unsigned int port_counters[] = {
	BYTES, C(SYMBOL_ERRORS), C(ACK_TIMEOUTS), C(RETRANSMISSIONS), C(PAUSE_RECEIVED), 0
};

static void add_gpus(unsigned int count)
{
	clear();
	for (unsigned int i = 0; i < count; i++)
		vec_append(&gpus, add_part(GPULINK_KIND_GPU, i, 0, 0, gpu_counters));
}

static struct part_record *add_link(unsigned int gpu, unsigned int link, u32 peer_kind)
{
	struct part_sums *part =
		add_part(GPULINK_KIND_GPU, gpu, GPULINK_LINK_TYPE_NVLINK, link, link_counters);

	vec_append(&links, part);
	part->record.peer_kind = peer_kind;
	return &part->record;
}

static void switched(unsigned int count, unsigned int each)
{
	add_gpus(count);
	for (unsigned int i = 0; i < count * each; i++)
		sprintf(add_link(i / each, i % each, GPULINK_KIND_SWITCH)->peer_device, "switch%u",
			i % 4);
}

/* A link has the number of the GPU that it leads to. */
static void mesh(unsigned int count)
{
	add_gpus(count);
	for (unsigned int a = 0; a < count; a++) {
		for (unsigned int b = 0; b < count; b++) {
			struct part_record *record;

			if (a == b)
				continue;
			record = add_link(a, b, GPULINK_KIND_GPU);
			sprintf(record->peer_device, "gpu%u", b);
			sprintf(record->peer_link, "link%u", a);
		}
	}
}

static struct part_sums *mesh_link(unsigned int a, unsigned int b)
{
	return at(&links, a * (gpus.count - 1) + b - (b > a));
}

static void add_ports(unsigned int count, bool beside_gpu)
{
	while (count--) {
		struct part_sums *port = add_part(GPULINK_KIND_NIC, ports.count,
						  GPULINK_LINK_TYPE_RDMA, 1, port_counters);

		port->record.beside_gpu = beside_gpu;
		vec_append(&ports, port);
	}
}

static void rails(unsigned int count)
{
	add_gpus(count);
	add_ports(count, true);
}

static u64 *count_of(const struct vec *vec, unsigned int index, unsigned int key)
{
	return &at(vec, index)->window.values[key];
}

static void count_on_all(const struct vec *vec, unsigned int key, u64 count)
{
	for (unsigned int i = 0; i < vec->count; i++)
		*count_of(vec, i, key) = count;
}

static void carry(struct sum *sum, u64 bytes)
{
	sum->values[C(TRANSMIT_BYTES)] = sum->values[C(RECEIVE_BYTES)] = bytes;
}

static void carry_on(const struct vec *vec, unsigned int first, unsigned int count, u64 bytes)
{
	while (count--)
		carry(&at(vec, first++)->window, bytes);
}

static void carry_between(unsigned int a, unsigned int b, u64 bytes)
{
	carry(&mesh_link(a, b)->window, bytes);
	carry(&mesh_link(b, a)->window, bytes);
}

static void give_past(const struct vec *vec, u64 ms, u64 bytes, unsigned int key, u64 count)
{
	struct part_sums *part;

	vec_for_each(part, vec) {
		part->past.seen_ms = ms;
		part->past.values[key] = count;
		carry(&part->past, bytes);
	}
}

static const struct suspect *suspect(unsigned int index)
{
	assert_in_range(index + 1, 1, suspects.count);
	return suspects.items[index];
}

static void find(void)
{
	vec_free_items(&suspects);
	find_suspects(&parts, &suspects);
}

static const char *named(void)
{
	static char text[4096];

	find();
	text[0] = '\0';
	for (size_t i = 0, used = 0; i < suspects.count && used < sizeof(text); i++)
		used += snprintf(text + used, sizeof(text) - used, "%s%s", i ? " " : "",
				 suspect(i)->part->subject);
	return text;
}

#define assert_named(subjects) assert_string_equal(named(), subjects)
#define assert_why(index, text) assert_string_equal(suspect(index)->why, text)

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

/* Seeded noise */

static u64 seed;

static double uniform(double low, double high)
{
	u64 bits = seed += 0x9e3779b97f4a7c15ULL; /* SplitMix64 */

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return low + (high - low) * ((double)((bits ^ bits >> 31) >> 12) + 0.5) / 0x1p52;
}

static unsigned int below(unsigned int count)
{
	return (unsigned int)uniform(0, count);
}

static double log_uniform(double low, double high)
{
	return exp(uniform(log(low), log(high)));
}

static double normal(void)
{
	double radius = sqrt(-2 * log(uniform(0, 1)));

	return radius * cos(uniform(0, 2 * M_PI));
}

static u64 poisson(double mean)
{
	double left = mean;
	u64 count = 0;

	if (mean > 30)
		return llround(fmax(mean + sqrt(mean) * normal(), 0));
	while ((left += log(uniform(0, 1))) > 0)
		count++;
	return count;
}

/* Bursts of geometric size, with the mean @burst. */
static u64 bursts(double mean, double burst)
{
	u64 count = poisson(mean / burst);

	if (burst == 1)
		return count;
	if (count > 30)
		return llround(
			fmax(burst * count + sqrt(burst * (burst - 1) * count) * normal(), 0));
	for (u64 left = count; left; left--)
		count += (u64)(log(uniform(0, 1)) / log(1 - 1 / burst));
	return count;
}

/* In an hour: a healthy link's highest mean, and what a culprit has among quiet siblings. */
static const struct {
	double most, few;
} scales[KEYS] = {
	[C(PCIE_REPLAYS)] = { 40, 36 },
	[C(AER_CORRECTABLE)] = { 40, 36 },
	[C(REPLAYS)] = { 40, 36 },
	[C(CRC_ERRORS)] = { 40, 36 },
	[C(RECOVERIES)] = { 0.2, 6 },
	[C(SYMBOL_ERRORS)] = { 40, 36 },
	[C(ACK_TIMEOUTS)] = { 80, 36 },
	[C(RETRANSMISSIONS)] = { 1500, 180 },
	[C(PAUSE_RECEIVED)] = { 15000, 900 },
};

/* Of one counter in one run. */
struct habit {
	double level, burst, load_share;
};

struct model {
	double (*own_factor)(void);
	u64 (*draw)(double mean, double burst);
};

static double within_three(void)
{
	return log_uniform(1 / sqrt(3), sqrt(3));
}

static const struct model bursty = { within_three, bursts };

static double lognormal(void)
{
	return exp(0.3 * normal());
}

/* The rate wanders, as a gamma variable of shape 8, and bursts are of any size up to a limit. */
static u64 wandering(double mean, double burst)
{
	double rate = 0;
	u64 count = 0;

	for (int i = 0; i < 8; i++)
		rate -= mean * log(uniform(0, 1)) / 8;
	if (rate > 200 * burst)
		return poisson(rate);
	for (u64 left = poisson(rate / burst); left; left--)
		count += llround(uniform(0.5, 2 * burst - 0.5));
	return count;
}

/* The rule was not tuned on this one. */
static const struct model held_out = { lognormal, wandering };

static void add_noise(const struct model *model, const struct habit *habits, struct part_sums *part,
		      double load, bool with_past)
{
	double past_load = uniform(0.1, 1);

	if (part->record.type)
		carry(&part->window, llround(load * 10 * TB));
	else
		part->window.values[KEY_BUSY_MS] = llround(load * HOUR_MS);
	if (with_past) {
		part->past.seen_ms = WEEK_MS;
		if (part->record.type)
			carry(&part->past, llround(168 * past_load * 10 * TB));
		else
			part->past.values[KEY_BUSY_MS] = llround(past_load * WEEK_MS);
	}
	for (unsigned int key = 0; key < GL_COUNTERS; key++) {
		const struct habit *habit = &habits[key];
		double mean;

		if (!habit->level || !counter_set_has(part->record.provided, key))
			continue;
		mean = habit->level * model->own_factor();
		part->window.values[key] =
			model->draw(mean * (1 + habit->load_share * (load - 1)), habit->burst);
		if (with_past)
			part->past.values[key] =
				model->draw(168 * mean * (1 + habit->load_share * (past_load - 1)),
					    habit->burst);
	}
}

static void shape_switched(void)
{
	switched(8, 18);
	add_ports(8, true);
}

static void shape_mesh(void)
{
	mesh(8);
}

static void shape_small_mesh(void)
{
	mesh(4);
	add_ports(4, true);
}

static void shape_cards(void)
{
	add_gpus(4);
}

static void shape_pair(void)
{
	rails(2);
}

static unsigned int device_number(const char *name)
{
	return strtoul(name + strlen("gpu"), NULL, 10);
}

/* Returns the culprit. */
static struct part_sums *make_run(const struct model *model, bool with_culprit)
{
	unsigned int job = max(gpus.count >> (below(2) ? 0 : 1 + below(2)), 2U), key;
	struct habit habits[GL_COUNTERS] = {};
	struct part_sums *part;
	bool with_past = below(2);
	double loads[8];

	for (key = 0; key < GL_COUNTERS; key++) {
		if (!scales[key].most)
			continue;
		habits[key].level = scales[key].most * log_uniform(0.003, 1);
		habits[key].burst = below(2) ? 1 : fmax(scales[key].few / 12, 1);
		habits[key].load_share = below(3) / 2.0;
	}
	for (unsigned int i = 0; i < gpus.count; i++)
		loads[i] = i < job ? uniform(0.4, 1) : 0;
	vec_for_each(part, &parts) {
		double load = loads[device_number(part->record.device)];

		if (part->record.peer_kind == GPULINK_KIND_GPU)
			load = fmin(load, loads[device_number(part->record.peer_device)]);
		add_noise(model, habits, part, load * uniform(0.9, 1), with_past);
	}
	if (!with_culprit)
		return NULL;

	/* It takes part in the job. Each sort of part is as likely. */
	do {
		const struct vec *sort = (const struct vec *[]){ &gpus, &links, &ports }[below(3)];

		part = sort->count ? at(sort, below(sort->count)) : NULL;
	} while (!part ||
		 !(part->window.values[KEY_BUSY_MS] || part->window.values[C(TRANSMIT_BYTES)]));
	do
		key = below(GL_COUNTERS);
	while (!scales[key].most || !counter_set_has(part->record.provided, key));
	part->window.values[key] +=
		llround(uniform(10, 20) * habits[key].level * (1 - 0.3 * habits[key].load_share) +
			uniform(1, 1.5) * scales[key].few);
	return part;
}

static void measure(const struct model *model)
{
	static const struct {
		const char *name;
		void (*build)(void);
		unsigned int runs;
	} shapes[] = {
		{ "8 switched GPUs, 8 ports", shape_switched, 300 },
		{ "a mesh of 8", shape_mesh, 500 },
		{ "a mesh of 4, 4 ports", shape_small_mesh, 1500 },
		{ "4 cards", shape_cards, 2000 },
		{ "2 cards, 2 ports", shape_pair, 2000 },
	};
	/* For the figures in docs/suspects.md. */
	unsigned int all_runs = strtoul(getenv("SUSPECTS_RUNS") ?: "0", NULL, 10);
	u64 first_seed = strtoull(getenv("SUSPECTS_SEED") ?: "1", NULL, 10);
	bool good = true;

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		unsigned int runs = all_runs ?: shapes[i].runs, found = 0, wrong = 0;

		seed = first_seed << 32 | i;
		for (unsigned int run = 0; run < 2 * runs; run++) {
			struct part_sums *culprit;

			shapes[i].build();
			culprit = make_run(model, run % 2);
			find();
			found += culprit && suspects.count && suspect(0)->part == culprit;
			wrong += !culprit && suspects.count;
		}
		print_message("%s: first in %.1f%%, false in %.1f%%\n", shapes[i].name,
			      100.0 * found / runs, 100.0 * wrong / runs);
		good &= 100 * found >= 95 * runs && 100 * wrong <= 2 * runs;
	}
	assert_true(good);
}

static void a_culprit_is_first_in_bursty_noise_and_noise_alone_names_nobody(void **state)
{
	measure(&bursty);
}

static void the_same_holds_in_noise_of_another_kind(void **state)
{
	measure(&held_out);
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
	  cmocka_unit_test(five_thousand_parts_are_judged_alike),
	  cmocka_unit_test(a_culprit_is_first_in_bursty_noise_and_noise_alone_names_nobody),
	  cmocka_unit_test(the_same_holds_in_noise_of_another_kind))
