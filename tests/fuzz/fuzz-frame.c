// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A frame of the history, as a damaged file may have it. */
#include "fuzz.h"
#include "history/account.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct frame frame = frame_of(1, 0, 60000000, FOLLOWS_FRAME);
	struct frame_writer copy = { .frame = frame }, sum = { .frame = frame };
	struct frame_reader reader;
	const struct reading *reading;
	struct accounts accounts = {};

	frame.data = (u8 *)data;
	frame.size = size;
	accounts_add(&accounts, &frame, 0);
	accounts_write(&accounts, &sum);
	frame_reader_init(&reader, &sum.frame);
	while ((reading = frame_next(&reader)))
		frame_put(&copy, reading);

	/* What has been written reads back whole. */
	require(copy.frame.size == sum.frame.size);
	require(!sum.frame.size || memcmp(copy.frame.data, sum.frame.data, sum.frame.size) == 0);

	accounts_release(&accounts);
	free(copy.frame.data);
	free(sum.frame.data);
	return 0;
}
