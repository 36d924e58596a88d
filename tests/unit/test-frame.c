// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The stored form of readings, which every later release must still read. */
#include "history/frame.h"
#include "unit.h"

#define BIG ((1ULL << 63) + 1)

static const struct reading readings[] = {
	{ .part = 70, .width = 16, .count = 2, .keys = { 1, 22 }, .values = { 3 << 10, 800 } },
	{ .part = 69, .unsettled = true, .since_frame = 5, .speed = 2, .saturated = { 4, 1 } },
	{ .part = 70, .width = 16, .count = 2, .keys = { 1, 22 }, .values = { BIG, 1 } },
};

/* Worked out from the description in frame.c. */
static u8 stored[] = {
	0x01, 0x00, 0x20, 0x00, 0x00, 0x00, 0x04, 0x01, 0x16, 0x98, 0x02, 0x0d, 0x80, 0x19, /* 70 */
	0x01, 0x0b, 0x00, 0x04, 0x08, 0x02, 0x00, 0x02,					    /* 69 */
	0x02, 0x84, 0xa0, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x03, 0xfa, 0x18,	    /* 70 */
};

static void readings_are_stored_in_format_3(void **state)
{
	struct frame_writer writer = {};

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++)
		frame_put(&writer, &readings[i]);
	assert_int_equal(writer.frame.size, sizeof(stored));
	assert_memory_equal(writer.frame.data, stored, sizeof(stored));
	free(writer.frame.data);
}

static void a_cut_frame_gives_only_its_whole_readings(void **state)
{
	for (size_t size = 0; size <= sizeof(stored); size++) {
		const struct reading *got, *wanted = readings;
		struct frame_reader reader;

		frame_reader_init(&reader, &(struct frame){ .data = stored, .size = size });
		for (; (got = frame_next(&reader)); wanted++) {
			assert_int_equal(got->part, wanted->part);
			assert_int_equal(got->unsettled, wanted->unsettled);
			assert_int_equal(got->since_frame, wanted->since_frame);
			assert_int_equal(got->width, wanted->width);
			assert_int_equal(got->speed, wanted->speed);
			assert_memory_equal(got->saturated, wanted->saturated,
					    sizeof(got->saturated));
			assert_int_equal(got->count, wanted->count);
			assert_memory_equal(got->keys, wanted->keys, got->count);
			assert_memory_equal(got->values, wanted->values, got->count * sizeof(u64));
		}
		assert_int_equal(wanted - readings,
				 (size >= 14) + (size >= 22) + (size == sizeof(stored)));
	}
}

static void a_frame_may_have_more_shapes_than_it_numbers(void **state)
{
	const unsigned int shapes = FRAME_SHAPES + 2;
	struct frame_writer writer = {};
	struct frame_reader reader;

	for (unsigned int i = 0; i < 2 * shapes; i++)
		frame_put(&writer, &(struct reading){ .part = i, .width = i % shapes });
	frame_reader_init(&reader, &writer.frame);
	for (unsigned int i = 0; i < 2 * shapes; i++) {
		const struct reading *got = frame_next(&reader);

		assert_non_null(got);
		assert_int_equal(got->part, i);
		assert_int_equal(got->width, i % shapes);
	}
	assert_null(frame_next(&reader));
	free(writer.frame.data);
}

UNIT_MAIN(cmocka_unit_test(readings_are_stored_in_format_3),
	  cmocka_unit_test(a_frame_may_have_more_shapes_than_it_numbers),
	  cmocka_unit_test(a_cut_frame_gives_only_its_whole_readings))
