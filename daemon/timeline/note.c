// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/names.h>

#include "base/json-util.h"
#include "timeline/note.h"

static void add_detail(json_object *object, const struct detail *detail)
{
	char text[NOTE_TEXT_SIZE];

	if (detail->type == DETAIL_TEXT) {
		gl_set_string(text, detail->text);
		gl_make_printable(text);
		json_add_string(object, detail->key, text);
	} else if (detail->type == DETAIL_FLAG) {
		json_add_bool(object, detail->key, detail->number);
	} else if (detail->type != DETAIL_ABSENT) {
		json_add_number(object, detail->key, detail->number);
	}
}

struct note *note_add(struct vec *notes, u64 usec, const char *kind, const char *subject,
		      const struct detail *details, const char *format, ...)
{
	_cleanup_(json_putp) json_object *object = json_new();
	struct note *note = new0(struct note);
	char message[NOTE_TEXT_SIZE];

	note->usec = note->until_usec = usec;
	gl_set_string(note->kind, kind);
	gl_set_string(note->subject, subject);
	gl_make_printable(note->subject);

	FORMAT_ARGUMENTS(message, format);
	gl_make_printable(message);
	note->message = must(strdup(message));

	for (; details && details->key; details++)
		add_detail(object, details);
	note->details = must(strdup(json_text(object)));

	vec_append(notes, note);
	return note;
}

void note_free(struct note *note)
{
	if (!note)
		return;
	free(note->message);
	free(note->details);
	free(note);
}

void notes_release(struct vec *notes)
{
	struct note *note;

	vec_for_each(note, notes)
		note_free(note);
	vec_release(notes);
}
