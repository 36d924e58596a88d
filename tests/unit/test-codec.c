// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>

#include <gpulink/codec.h>
#include <gpulink/names.h>

#include "unit.h"

static void fill(struct gl_report *report, unsigned int n_links)
{
	const struct gl_gap gap = { "kfd", GPULINK_GAP_CAUSE_DENIED, EPERM, "read refused" };

	gl_report_clear(report);
	gl_set_string(report->info.device, "0000:05:00.0");
	gl_set_string(report->info.model, "A model");
	report->info.reader = GPULINK_READER_AMDGPU;
	report->info.hive = 18091350218769748594ULL;
	report->info.numa_node = 0;
	report->sampled_ns = 5;
	report->counters[GL_COUNTER(PCIE_REPLAYS)] = 0;
	report->info.ualink.state = GPULINK_UALINK_STATE_ACTIVE;
	gl_pod_add(&report->info.ualink.members, 0);
	gl_pod_add(&report->info.ualink.members, GL_POD_MAX_MEMBERS - 1);
	gl_report_add_gap(report, &gap);
	*gl_report_add_route(report) = (struct gl_route){
		"0000:27:00.0", GPULINK_LINK_TYPE_XGMI, 30, 2, 0, 0, GPULINK_ROUTE_FLAGS_REFUSED
	};

	for (unsigned int i = 0; i < n_links; i++) {
		struct gl_link *link = gl_report_add_link(report);

		snprintf(link->name, sizeof(link->name), "xgmi%u", i);
		link->type = GPULINK_LINK_TYPE_XGMI;
		link->state = i % 5;
		gl_link_set_saturated(link, 1 + i % (GL_COUNTERS - 1));
		link->counters[GL_COUNTER(TRANSMIT_BYTES)] = (u64)i << 40;
	}
}

/* Of exactly the right size, so that the sanitizer sees a read past the end. */
static u8 *encode(const struct gl_report *report, size_t *len)
{
	u8 *wire;

	*len = gl_report_encode(report, 7, NULL, 0);
	wire = malloc(*len);
	assert_int_equal(gl_report_encode(report, 7, wire, *len), *len);
	return wire;
}

static int round_trip(struct gl_report *sent, struct gl_report *received, const char **why)
{
	size_t len;
	u8 *wire = encode(sent, &len);
	int ret = gl_report_decode(received, wire, len, why);

	free(wire);
	return ret;
}

static void the_largest_report_survives_the_wire(void **state)
{
	struct gl_report sent = {}, received = {};
	const char *why;

	fill(&sent, GL_MAX_LINKS);
	assert_null(gl_report_add_link(&sent));
	assert_int_equal(round_trip(&sent, &received, &why), 0);
	assert_false(gl_report_differs(&sent, &received));
	assert_memory_equal(sent.links, received.links, GL_MAX_LINKS * sizeof(*sent.links));
	/* Zero is a value; what was not provided stays so. */
	assert_int_equal(received.info.numa_node, 0);
	assert_int_equal(received.counters[GL_COUNTER(PCIE_REPLAYS)], 0);
	assert_true(received.counters[GL_COUNTER(PCIE_RECOVERIES)] == GL_ABSENT);
	gl_report_release(&sent);
	gl_report_release(&received);
}

static void assert_refused(struct gl_report *sent, const char *expected)
{
	struct gl_report received = {};
	const char *why = "";

	assert_int_equal(round_trip(sent, &received, &why), -EINVAL);
	assert_non_null(strstr(why, expected));
	gl_report_release(&received);
	fill(sent, 2);
}

static void names_that_would_harm_sysfs_are_refused(void **state)
{
	struct gl_report sent = {};

	fill(&sent, 2);
	gl_set_string(sent.links[1].name, "xgmi0");
	assert_refused(&sent, "same name");
	gl_set_string(sent.links[1].name, "a/b");
	assert_refused(&sent, "an id may hold");
	gl_set_string(sent.info.device, "..");
	assert_refused(&sent, "an id may hold");
	gl_set_string(sent.info.device, "");
	assert_refused(&sent, "needs a device");
	gl_report_release(&sent);
}

static void a_newer_senders_additions_are_skipped(void **state)
{
	struct gl_report sent = {}, received = {};
	const u16 unknown[] = { 8, 999, 1, 2 };
	u8 wire[1024];
	const char *why;
	size_t len;

	fill(&sent, 1);
	sent.links[0].state = 77;
	memcpy(wire, unknown, sizeof(unknown));
	len = sizeof(unknown) + gl_report_encode(&sent, 0, wire + sizeof(unknown), 1000);
	assert_int_equal(gl_report_decode(&received, wire, len, &why), 0);
	assert_int_equal(received.links[0].state, GPULINK_LINK_STATE_UNKNOWN);
	gl_report_release(&sent);
	gl_report_release(&received);
}

static void damaged_messages_are_refused_or_harmless(void **state)
{
	struct gl_report sent = {}, received = {};
	unsigned int refused = 0;
	const char *why;

	fill(&sent, 3);
	for (int round = 0; round < 20000; round++) {
		size_t len;
		u8 *wire = encode(&sent, &len);

		wire[noise() % len] = noise();
		len -= round % 2 ? noise() % len : 0;
		wire = realloc(wire, len);
		if (gl_report_decode(&received, wire, len, &why))
			refused++;
		else
			assert_true(gl_id_valid(received.info.device));
		free(wire);
	}
	assert_in_range(refused, 5000, 19000);
	gl_report_release(&sent);
	gl_report_release(&received);
}

static void merging_keeps_the_first_known_value(void **state)
{
	struct gl_device_info merged, first, second;

	gl_info_clear(&merged);
	first = second = merged;
	first.state = GPULINK_DEVICE_STATE_LOST;
	first.flags = GPULINK_REPORT_FLAGS_VGA;
	first.fabric.state = GPULINK_FABRIC_STATE_IN_PROGRESS;
	second.state = GPULINK_DEVICE_STATE_ACTIVE;
	second.flags = GPULINK_REPORT_FLAGS_MIRRORED;
	second.fabric.tray = 3;
	second.numa_node = 0;
	second.hive = 1ULL << 40;
	gl_set_string(second.local_cpus, "0-31");
	gl_info_merge(&merged, &first);
	gl_info_merge(&merged, &second);

	assert_int_equal(merged.state, GPULINK_DEVICE_STATE_LOST);
	assert_int_equal(merged.flags, first.flags | second.flags);
	assert_int_equal(merged.numa_node, 0);
	assert_int_equal(merged.hive, second.hive);
	assert_string_equal(merged.local_cpus, "0-31");
	/* A place in a fabric comes whole from one reader. */
	assert_int_equal(merged.fabric.tray, GL_NO_INDEX);
}

static void ids_sort_as_people_expect(void **state)
{
	const char *ids[] = { "0000:05:00.0", "0000:a7:00.0", "0008:01:00.0", "10000:01:00.0",
			      "cpu2",	      "cpu10",	      "nvfabric",     "pcie0",
			      "xgmi7",	      "xgmi_cpu0" };

	for (size_t a = 0; a < ARRAY_SIZE(ids); a++)
		for (size_t b = 0; b < ARRAY_SIZE(ids); b++)
			assert_int_equal(gl_id_compare(ids[a], ids[b]) < 0, a < b);
}

UNIT_MAIN(cmocka_unit_test(the_largest_report_survives_the_wire),
	  cmocka_unit_test(names_that_would_harm_sysfs_are_refused),
	  cmocka_unit_test(a_newer_senders_additions_are_skipped),
	  cmocka_unit_test(damaged_messages_are_refused_or_harmless),
	  cmocka_unit_test(merging_keeps_the_first_known_value),
	  cmocka_unit_test(ids_sort_as_people_expect))
