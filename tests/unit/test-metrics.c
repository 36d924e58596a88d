// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>

#include "portable/amdgpu/metrics.h"
#include "unit.h"

#define STATUS_RECORD 0x00207c08

struct table {
	u8 bytes[256];
	size_t len;
};

static void add(struct table *table, u64 value, size_t size)
{
	while (size--) {
		table->bytes[table->len++] = value;
		value >>= 8;
	}
	table->bytes[0] = table->len;
}

/* Revision 1.9: one record of the given descriptor and 3 bytes, then the status. */
static struct table records(u64 first_descriptor)
{
	struct table table = {};

	add(&table, 0x09010000, 4);
	add(&table, 2, 4);
	add(&table, first_descriptor, 8);
	add(&table, 0, 3);
	add(&table, STATUS_RECORD, 8);
	for (unsigned int slot = 0; slot < GL_XGMI_PORTS; slot++)
		add(&table, slot ? slot != 3 : 0xffff, 2);
	return table;
}

static int parse(struct gl_metrics *metrics, const u8 *bytes, size_t len)
{
	u8 *exact = memcpy(malloc(len + !len), bytes, len);
	int ret = gl_metrics_parse(metrics, exact, len);

	free(exact);
	return ret;
}

static void records_are_walked_whatever_precedes_them(void **state)
{
	struct table table = records(1000 << 10 | 3);
	struct gl_metrics metrics;

	assert_int_equal(parse(&metrics, table.bytes, table.len), 0);
	assert_true(metrics.values[GL_METRIC_STATUS] == GL_ABSENT);
	assert_int_equal(metrics.values[GL_METRIC_STATUS + 2], GL_XGMI_UP);
	assert_int_equal(metrics.values[GL_METRIC_STATUS + 3], GL_XGMI_DOWN);
	assert_true(metrics.values[GL_METRIC_READ_KB] == GL_ABSENT);
}

static void an_unknown_type_before_the_status_is_not_hardware_without_one(void **state)
{
	struct table table = records(9 << 20 | 1000 << 10 | 3);
	struct gl_metrics metrics;

	assert_int_equal(parse(&metrics, table.bytes, table.len), -EPROTONOSUPPORT);
}

static void a_table_cut_anywhere_gives_no_value(void **state)
{
	struct table table = records(1000 << 10 | 3);
	struct gl_metrics metrics;

	for (size_t len = 0; len < table.len; len++) {
		/* Also with a header that agrees with the shorter length */
		for (size_t claimed = len; claimed <= table.len; claimed += table.len - len) {
			table.bytes[0] = claimed;
			assert_int_equal(parse(&metrics, table.bytes, len), -EBADMSG);
			assert_true(metrics.values[GL_METRIC_STATUS + 3] == GL_ABSENT);
		}
	}
}

static void a_fixed_layout_of_another_size_is_not_guessed_at(void **state)
{
	u8 table[4096] = { 2208 % 256, 2208 / 256, 1, 7 };
	struct gl_metrics metrics;

	assert_int_equal(parse(&metrics, table, sizeof(table)), 0);
	table[0] -= 8;
	assert_int_equal(parse(&metrics, table, sizeof(table)), -EBADMSG);
}

static void noise_never_gives_a_status_that_the_driver_lacks(void **state)
{
	struct gl_metrics metrics;

	for (int round = 0; round < 100000; round++) {
		struct table table = records(1000 << 10 | 3);

		for (int i = 0; i < 3; i++)
			table.bytes[noise() % table.len] = noise();
		parse(&metrics, table.bytes, table.len);
		for (unsigned int i = GL_METRIC_STATUS; i < GL_METRICS; i++)
			assert_true(metrics.values[i] <= GL_XGMI_HIDDEN ||
				    metrics.values[i] == GL_ABSENT);
	}
}

UNIT_MAIN(cmocka_unit_test(records_are_walked_whatever_precedes_them),
	  cmocka_unit_test(an_unknown_type_before_the_status_is_not_hardware_without_one),
	  cmocka_unit_test(a_table_cut_anywhere_gives_no_value),
	  cmocka_unit_test(a_fixed_layout_of_another_size_is_not_guessed_at),
	  cmocka_unit_test(noise_never_gives_a_status_that_the_driver_lacks))
