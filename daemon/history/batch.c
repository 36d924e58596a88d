// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "history/batch.h"

void history_batch_release(struct history_batch *batch)
{
	struct frame *frame;

	vec_for_each(frame, &batch->frames)
		frame_free(frame);
	vec_release(&batch->frames);
	vec_free_items(&batch->parts);
	notes_release(&batch->notes);
	frame_free(batch->totals);
	free(batch->facts);
	frame_free(batch->open_frame);
	*batch = (struct history_batch){};
}
