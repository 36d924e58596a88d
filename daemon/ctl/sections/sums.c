// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Congestion has several sums, since a billion ticks of waiting would bury a thousand timeouts. */
#include <gpulink/names.h>

#include "ctl/sections/rows.h"

#define SUM(key, title, style)                \
	{                                     \
		key, "new_" key, title, style \
	}

static const struct sum {
	const char *key, *new_key, *title;
	enum style style; /* of a number above 0 */
} sums[] = {
	SUM("transmit_bytes", "TX", PLAIN), SUM("receive_bytes", "RX", PLAIN),
	SUM("errors", "ERR", BOLD),	    SUM("drops", "DROPS", BOLD),
	SUM("timeouts", "TMO", BOLD),	    SUM("retransmits", "RETX", PLAIN),
	SUM("pauses", "PAUSE", PLAIN),	    SUM("marks", "ECN", PLAIN),
	SUM("waits", "WAIT", PLAIN),
};

enum {
	TRANSMIT,
	RECEIVE,
	ERRORS,
	DROPS,
	TIMEOUTS,
	RETRANSMITS,
	PAUSES,
	MARKS,
	WAITS,
	SUMS
};

static int counter_named(const char *name)
{
	return gl_value_named(gl_counter_name, GL_COUNTERS - 1, name);
}

/* NULL if the counter is in none. */
static const struct sum *sum_of(int counter)
{
	switch (counter) {
	case GL_COUNTER(TRANSMIT_BYTES):
		return &sums[TRANSMIT];
	case GL_COUNTER(RECEIVE_BYTES):
		return &sums[RECEIVE];
	case GL_COUNTER(DOWN_EVENTS):
		return &sums[DROPS];
	case GL_COUNTER(ACK_TIMEOUTS):
		return &sums[TIMEOUTS];
	case GL_COUNTER(RETRANSMISSIONS):
	case GL_COUNTER(SEQUENCE_ERRORS):
	case GL_COUNTER(OUT_OF_SEQUENCE):
		return &sums[RETRANSMITS];
	case GL_COUNTER(PAUSE_SENT):
	case GL_COUNTER(PAUSE_RECEIVED):
	case GL_COUNTER(PFC_SENT0)... GL_COUNTER(PFC_SENT7):
	case GL_COUNTER(PFC_RECEIVED0)... GL_COUNTER(PFC_RECEIVED7):
		return &sums[PAUSES];
	case GL_COUNTER(TRANSMIT_WAIT):
		return &sums[WAITS];
	default:
		if (counter > 0 && gl_counter_class(counter) == GL_CLASS_CONGESTION)
			return &sums[MARKS];
		return counter > 0 && gl_counter_class(counter) == GL_CLASS_ERRORS ? &sums[ERRORS] :
										     NULL;
	}
}

static const struct sum *sum_named(const char *key)
{
	const struct sum *sum = sums;

	while (sum < &sums[SUMS - 1] && !gl_streq(sum->key, key))
		sum++;
	return sum;
}

void row_add_sums(json_object *row, bool as_new, json_object *part, json_object *values)
{
	if (!json_object_is_type(values, json_type_object))
		return;
	json_object_object_foreach(values, name, value) {
		int counter = counter_named(name);
		const struct sum *sum = sum_of(counter);

		/* A healthy GPU counts a PCIe recovery whenever it changes speed to save power. */
		if (sum && (is_link(part) || gl_counter_grade(counter) != GL_GRADE_NONE))
			add_to_number(row, as_new ? sum->new_key : sum->key,
				      json_object_get_uint64(value));
	}
}

static json_object *value_of(json_object *row, const struct sum *sum)
{
	return member(row, sum->new_key) ?: member(row, sum->key);
}

bool row_grew(json_object *row)
{
	for (const struct sum *sum = &sums[ERRORS]; sum < &sums[SUMS]; sum++)
		if (json_object_get_uint64(value_of(row, sum)))
			return true;
	return false;
}

const char *const *congestion_keys(const struct vec *rows)
{
	const char **keys = text_keep(calloc(SUMS, sizeof(*keys))), **next = keys;
	json_object *row;

	for (const struct sum *sum = &sums[TIMEOUTS]; sum < &sums[SUMS]; sum++)
		if (!rows || vec_find(row, rows, value_of(row, sum)))
			*next++ = sum->key;
	return keys;
}

void add_sum_columns(struct table *table, const char *const *keys)
{
	for (; *keys; keys++)
		table_add_column(table, sum_named(*keys)->title, true);
}

static bool is_saturated(json_object *row, const struct sum *sum)
{
	json_object *name;

	json_for_each(name, member(row, "saturated"))
		if (sum_of(counter_named(json_object_get_string(name) ?: "")) == sum)
			return true;
	return false;
}

void add_sum_cells(struct table *table, json_object *row, const char *const *keys)
{
	for (; *keys; keys++) {
		const struct sum *sum = sum_named(*keys);
		json_object *value = value_of(row, sum);
		double number = json_object_get_double(value);
		enum style style = sum->style && member(row, sum->new_key) ? WARN : sum->style;
		bool marked = !common.no_legend && is_saturated(row, sum);

		table_add(table, number ? style : PLAIN,
			  value ? text("%s%s", text_scaled(number), marked ? "+" : "") : "-");
	}
}
