// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A reading is stored as its shape, its part and its values. The shape is all else, with the keys.
 * The frame's first shapes are numbered from 1. A reading begins with that number, or with 0 and a
 * new shape. The step from the last part's id follows only if it is not 1, which the number's flag
 * says. Siblings count about alike, so a value is stored as the change from the last of its key.
 *
 * Each number takes seven bits to a byte, the lowest first, and begins with a flag bit.
 */
#include "history/frame.h"

#define MORE 0x80
#define MAX_NUMBER_SIZE 10
#define MAX_READING_SIZE ((size_t)MAX_NUMBER_SIZE * (2 * KEYS + 8))

/* Drivers count traffic in units of 1024 bytes. A change's flag says that it is in those. */
#define UNIT_SHIFT 10

static void put_number(struct frame *frame, u64 number, bool flag)
{
	u8 byte = (number & 0x3f) << 1 | flag;

	for (number >>= 6; number; number >>= 7) {
		frame->data[frame->size++] = byte | MORE;
		byte = number & 0x7f;
	}
	frame->data[frame->size++] = byte;
}

/* A change's sign is its lowest bit. */
static void put_change(struct frame *frame, u64 from, u64 to)
{
	bool in_units = (to - from) % (1U << UNIT_SHIFT) == 0;
	s64 change = (s64)(to - from) >> (in_units ? UNIT_SHIFT : 0);

	put_number(frame, (u64)change << 1 ^ (u64)(change >> 63), in_units);
}

static void put_shape(struct frame *frame, const struct reading *reading)
{
	put_number(frame, reading->since_frame, reading->unsettled);
	put_number(frame, reading->width, false);
	put_number(frame, reading->speed, false);
	for (unsigned int i = 0; i < GL_COUNTER_WORDS; i++)
		put_number(frame, reading->saturated[i], false);
	put_number(frame, reading->count, false);
	memcpy(frame->data + frame->size, reading->keys, reading->count);
	frame->size += reading->count;
}

/* Returns the shape's number, or 0 if the frame has no room to remember it. */
static unsigned int remember_shape(struct frame_context *last, size_t offset)
{
	if (last->n_shapes == FRAME_SHAPES)
		return 0;
	last->shapes[last->n_shapes] = offset;
	return ++last->n_shapes;
}

static void put_header(struct frame_writer *writer, const struct reading *reading, bool has_step)
{
	struct frame *frame = &writer->frame;
	size_t start = frame->size, shape = start + 1;

	put_number(frame, 0, has_step);
	put_shape(frame, reading);
	for (unsigned int i = 0; i < writer->last.n_shapes; i++) {
		if (memcmp(frame->data + writer->last.shapes[i], frame->data + shape,
			   frame->size - shape) == 0) {
			frame->size = start;
			put_number(frame, i + 1, has_step);
			return;
		}
	}
	remember_shape(&writer->last, shape);
}

void frame_put(struct frame_writer *writer, const struct reading *reading)
{
	struct frame_context *last = &writer->last;
	bool has_step = reading->part != last->part + 1;
	struct frame *frame = &writer->frame;

	if (writer->room - frame->size < MAX_READING_SIZE) {
		writer->room = 2 * writer->room + MAX_READING_SIZE;
		frame->data = must(realloc(frame->data, writer->room));
	}
	put_header(writer, reading, has_step);
	if (has_step)
		put_change(frame, last->part, reading->part);
	last->part = reading->part;
	for (unsigned int i = 0; i < reading->count; i++) {
		put_change(frame, last->values[reading->keys[i]], reading->values[i]);
		last->values[reading->keys[i]] = reading->values[i];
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

/* Reads the number at *@at, and moves that on. Sets it to NULL if the number is cut off or too
 * long. */
static inline u64 get_number(const u8 **at, const u8 *end, bool *ret_flag)
{
	const u8 *byte = *at;
	u64 number;

	*at = NULL;
	if (!byte || byte == end)
		return 0;
	*ret_flag = *byte & 1;
	number = *byte >> 1 & 0x3f;
	for (unsigned int shift = 6; *byte++ & MORE; shift += 7) {
		if (byte == end || shift >= 64)
			return 0;
		number |= (u64)(*byte & 0x7f) << shift;
	}
	*at = byte;
	return number;
}

static inline u64 get_change(const u8 **at, const u8 *end)
{
	bool in_units = false;
	u64 number = get_number(at, end, &in_units);

	return (number >> 1 ^ -(number & 1)) << (in_units ? UNIT_SHIFT : 0);
}

/* Returns where the shape ends, or NULL. */
static const u8 *get_shape(const u8 *at, const u8 *end, struct reading *reading)
{
	bool unused;
	u64 count;

	reading->since_frame = get_number(&at, end, &reading->unsettled);
	reading->width = get_number(&at, end, &unused);
	reading->speed = get_number(&at, end, &unused);
	for (unsigned int i = 0; i < GL_COUNTER_WORDS; i++)
		reading->saturated[i] = get_number(&at, end, &unused);
	count = get_number(&at, end, &unused);
	if (!at || count > KEYS || count > (u64)(end - at))
		return NULL;
	for (reading->count = 0; reading->count < count; reading->count++) {
		if (*at >= KEYS)
			return NULL;
		reading->keys[reading->count] = *at++;
	}
	return at;
}

/* Gives the reading its shape. Returns where the header ends, or NULL. */
static const u8 *get_header(struct frame_reader *reader, bool *ret_has_step)
{
	const u8 *at = reader->at;
	u64 shape = get_number(&at, reader->end, ret_has_step);

	if (!at || shape > reader->last.n_shapes)
		return NULL;
	if (!shape) {
		reader->shape = remember_shape(&reader->last, at - reader->data);
		return get_shape(at, reader->end, &reader->reading);
	}
	if (shape != reader->shape)
		get_shape(reader->data + reader->last.shapes[shape - 1], reader->end,
			  &reader->reading);
	reader->shape = shape;
	return at;
}

void frame_reader_init(struct frame_reader *reader, const struct frame *frame)
{
	*reader = (struct frame_reader){};
	if (frame->size) {
		reader->data = reader->at = frame->data;
		reader->end = frame->data + frame->size;
	}
}

const struct reading *frame_next(struct frame_reader *reader)
{
	struct reading *reading = &reader->reading;
	bool has_step = false;
	const u8 *at = get_header(reader, &has_step), *end = reader->end;

	reading->part += has_step ? get_change(&at, end) : 1;
	for (unsigned int i = 0; i < reading->count; i++) {
		u64 *value = &reader->last.values[reading->keys[i]];

		*value += get_change(&at, end);
		reading->values[i] = *value;
	}
	reader->at = at;
	return at ? reading : NULL;
}
