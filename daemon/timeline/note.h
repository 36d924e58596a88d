/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A note is an entry of the timeline that is no event: it has no number, and is not signalled. */
#pragma once

#include "model/event.h"

/* Each kind has its own limit, so that a storm of one pushes out no other. */
#define NOTES_KEPT_PER_KIND 2000

/* Bounds the message and each detail. Enough for the ids of all devices. */
#define NOTE_TEXT_SIZE 2048

/* It shares no memory with the model, so another thread may take it over. */
struct note {
	u64 id; /* given by the recorder */
	u64 usec;
	u64 until_usec; /* equal to @usec, unless it is about a span of time */
	char kind[GL_ID_SIZE];
	char subject[SUBJECT_SIZE];
	char *message;
	char *details; /* a JSON object */
};

/* Appends a note to @notes. @details may be NULL. All but printable ASCII is replaced. */
__printf(6, 7) struct note *note_add(struct vec *notes, u64 usec, const char *kind,
				     const char *subject, const struct detail *details,
				     const char *format, ...);
void note_free(struct note *note);
void notes_release(struct vec *notes);
