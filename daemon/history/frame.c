// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A reading is stored as a header, its shape unless that repeats the last one, and its values. The
 * header has the step from the last part's id, and flags. The shape is all else, with the keys.
 * Each number takes seven bits to a byte, the lowest first, and begins with a flag bit.
 */
#include "history/frame.h"

#define MORE 0x80
#define MAX_NUMBER_SIZE 10
#define MAX_READING_SIZE ((size_t)MAX_NUMBER_SIZE * (2 * KEYS + 8))

/* Drivers count traffic in units of 1024 bytes. A value's flag says that it is in those. */
#define UNIT_SHIFT 10

enum {
	HEADER_UNSETTLED = 1,
	HEADER_BACKWARD = 2,
	HEADER_SHIFT = 2
};

static void put_number(struct frame *frame, u64 number, bool flag)
{
	u8 byte = (number & 0x3f) << 1 | flag;

	for (number >>= 6; number; number >>= 7) {
		frame->data[frame->size++] = byte | MORE;
		byte = number & 0x7f;
	}
	frame->data[frame->size++] = byte;
}

static bool shapes_equal(const struct reading *a, const struct reading *b)
{
	return a->since_frame == b->since_frame && a->width == b->width && a->speed == b->speed &&
	       memcmp(a->saturated, b->saturated, sizeof(a->saturated)) == 0 &&
	       a->count == b->count && memcmp(a->keys, b->keys, a->count) == 0;
}

static void put_shape(struct frame *frame, const struct reading *reading)
{
	put_number(frame, reading->since_frame, false);
	put_number(frame, reading->width, false);
	put_number(frame, reading->speed, false);
	for (unsigned int i = 0; i < GL_COUNTER_WORDS; i++)
		put_number(frame, reading->saturated[i], false);
	put_number(frame, reading->count, false);
	memcpy(frame->data + frame->size, reading->keys, reading->count);
	frame->size += reading->count;
}

void frame_put(struct frame_writer *writer, const struct reading *reading)
{
	u64 last = writer->last.part, step = max(reading->part, last) - min(reading->part, last);
	bool same_shape = shapes_equal(reading, &writer->last);
	struct frame *frame = &writer->frame;

	if (writer->room - frame->size < MAX_READING_SIZE) {
		writer->room = 2 * writer->room + MAX_READING_SIZE;
		frame->data = must(realloc(frame->data, writer->room));
	}
	put_number(frame,
		   step << HEADER_SHIFT | (reading->part < last ? HEADER_BACKWARD : 0) |
			   (reading->unsettled ? HEADER_UNSETTLED : 0),
		   same_shape);
	if (!same_shape) {
		put_shape(frame, reading);
		writer->last = *reading;
	}
	writer->last.part = reading->part;
	for (unsigned int i = 0; i < reading->count; i++) {
		bool in_units = reading->values[i] % (1U << UNIT_SHIFT) == 0;

		put_number(frame, reading->values[i] >> (in_units ? UNIT_SHIFT : 0), in_units);
	}
}

struct frame *frame_copy(const struct frame *frame)
{
	struct frame *copy = new0(struct frame);

	*copy = *frame;
	copy->data =
		frame->size ? memcpy(must(malloc(frame->size)), frame->data, frame->size) : NULL;
	return copy;
}

void frame_free(struct frame *frame)
{
	if (frame)
		free(frame->data);
	free(frame);
}

/* Sets reader->at to NULL if the number is cut off or too long. */
static inline u64 get_number(struct frame_reader *reader, bool *ret_flag)
{
	const u8 *at = reader->at;
	u64 number;

	reader->at = NULL;
	if (!at || at == reader->end)
		return 0;
	*ret_flag = *at & 1;
	number = *at >> 1 & 0x3f;
	for (unsigned int shift = 6; *at++ & MORE; shift += 7) {
		if (at == reader->end || shift >= 64)
			return 0;
		number |= (u64)(*at & 0x7f) << shift;
	}
	reader->at = at;
	return number;
}

static bool get_shape(struct frame_reader *reader)
{
	struct reading *reading = &reader->reading;
	bool unused;
	u64 count;

	reading->since_frame = get_number(reader, &unused);
	reading->width = get_number(reader, &unused);
	reading->speed = get_number(reader, &unused);
	for (unsigned int i = 0; i < GL_COUNTER_WORDS; i++)
		reading->saturated[i] = get_number(reader, &unused);
	count = get_number(reader, &unused);
	if (!reader->at || count > KEYS || count > (u64)(reader->end - reader->at))
		return false;
	for (reading->count = 0; reading->count < count; reading->count++) {
		if (*reader->at >= KEYS)
			return false;
		reading->keys[reading->count] = *reader->at++;
	}
	return true;
}

void frame_reader_init(struct frame_reader *reader, const struct frame *frame)
{
	*reader = (struct frame_reader){};
	if (frame->size) {
		reader->at = frame->data;
		reader->end = frame->data + frame->size;
	}
}

const struct reading *frame_next(struct frame_reader *reader)
{
	struct reading *reading = &reader->reading;
	bool flag = false;
	u64 header = get_number(reader, &flag), step = header >> HEADER_SHIFT;

	if (!flag && !get_shape(reader))
		return NULL;
	reading->part += header & HEADER_BACKWARD ? -step : step;
	reading->unsettled = header & HEADER_UNSETTLED;
	for (unsigned int i = 0; i < reading->count; i++) {
		u64 value = get_number(reader, &flag);

		reading->values[i] = value << (flag ? UNIT_SHIFT : 0);
	}
	return reader->at ? reading : NULL;
}
