/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A frame, and the stored form of its readings. */
#pragma once

#include "history/reading.h"

/* What lies between a frame and the one before it. These values are stored. */
enum frame_follows {
	FOLLOWS_FRAME,
	FOLLOWS_STOP,
	FOLLOWS_KILL,
	FOLLOWS_REBOOT,
	FOLLOWS_PAUSE,
	FOLLOWS_CLOCK_STEP, /* no time at all */
};

/*
 * Ids give the order of frames. Their times are what the wall clock read, and may repeat. A frame
 * that sums up others has the id of the last of them.
 */
struct frame {
	u64 id, first_id;
	u64 from_usec, to_usec;
	enum frame_follows follows;
	u8 *data;
	size_t size;
};

/* So many can be named in one byte. */
#define FRAME_SHAPES 63

/* What a frame's readings so far have said, which the next need not repeat. */
struct frame_context {
	u64 part;
	u64 values[KEYS];
	unsigned int n_shapes;
	u32 shapes[FRAME_SHAPES]; /* offsets in the frame */
};

struct frame_writer {
	struct frame frame;
	size_t room;
	struct frame_context last;
};

struct frame_reader {
	const u8 *data, *at, *end;
	struct frame_context last;
	unsigned int shape; /* the number of @reading's; 0 if it has none */
	struct reading reading;
};

static inline struct frame frame_of(u64 id, u64 from_usec, u64 to_usec, enum frame_follows follows)
{
	return (struct frame){ id, id, from_usec, to_usec, follows, NULL, 0 };
}

static inline u64 frame_ms(const struct frame *frame)
{
	return frame->to_usec > frame->from_usec ? (frame->to_usec - frame->from_usec) / 1000 : 0;
}

void frame_put(struct frame_writer *writer, const struct reading *reading);
struct frame *frame_copy(const struct frame *frame);
void frame_free(struct frame *frame);

void frame_reader_init(struct frame_reader *reader, const struct frame *frame);
/* Returns NULL at the end, and at the first reading that is damaged. */
const struct reading *frame_next(struct frame_reader *reader);
