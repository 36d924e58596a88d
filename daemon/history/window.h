/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the frames of a job or of a time, and the gaps between them. */
#pragma once

#include "history/database.h"
#include "model/node.h"

struct question {
	u64 since_usec, until_usec; /* 0 for an hour before the end, and for now */
	char job[MAX_JOB_NAME + 1]; /* takes their place, unless it is empty */
	u64 now_usec;
	char store_id[GL_TEXT_SIZE];
};

/* A time in which the node, or the device @subject, was not watched. */
struct gap {
	u64 from_usec, to_usec;
	const char *reason;
	char subject[SUBJECT_SIZE];
	char message[2 * GL_TEXT_SIZE + 128];
};

/* A part of the window in which the clock was not set. */
struct stretch {
	u64 from_usec, to_usec;
};

/* What was made between two times at which the clock was set back. */
struct era {
	u64 first_id, end_id; /* of notes */
	u64 first_sequence, end_sequence;
};

struct window {
	u64 since_usec, until_usec;
	u64 first_id, last_id; /* of the frames that it counts; 0 if there are none */
	u64 counted_since_usec, counted_until_usec;
	/* Of a job */
	bool running, thinned;
	char lagging[GL_ID_SIZE]; /* a device whose counters were not fresh at a mark */
	struct vec gaps;	  /* of the node, in order, then of devices */
	struct vec stretches;	  /* in order */
	struct stretch all;	  /* holds them all */
	struct era era;
};

static inline void question_set_present(struct question *question, const struct node *node)
{
	question->now_usec = node->time.wall_usec;
	gl_set_string(question->store_id, node->record.store_id);
}

/* Returns -ENOENT for an unknown job, and -ERANGE for a window that has not begun. */
int window_find(struct database *database, const struct question *question, struct window *window);
void window_release(struct window *window);

/* The index of the last stretch that overlaps this time, or -1. */
int window_stretch_of(const struct window *window, u64 from_usec, u64 to_usec);
/* The same for an event. */
int window_stretch_of_event(const struct window *window, const struct event *event);
/* The real time from the start of the window to @usec in the stretch of that @index. */
u64 window_elapsed_usec(const struct window *window, unsigned int index, u64 usec);

/* Appends the notes that overlap the window and meet an SQL condition, oldest first. */
void window_read_notes(struct database *database, const struct window *window,
		       const char *condition, struct vec *notes);
