// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "load/pattern.h"

/* Each step is reversible, so no two words are alike, and about half of the bits toggle. */
static u64 word_at(size_t index, u32 seed)
{
	u64 word = (((u64)seed << 32) + index + 1) * 0x9e3779b97f4a7c15ULL;

	return word ^ word >> 32;
}

void pattern_fill(void *buffer, size_t size, u32 seed)
{
	u64 *words = buffer;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		words[i] = word_at(i, seed);
}

u64 pattern_count_wrong(const void *buffer, size_t size, u32 seed)
{
	const u64 *words = buffer;
	u64 wrong = 0;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		for (u64 difference = words[i] ^ word_at(i, seed); difference; difference >>= 8)
			wrong += (u8)difference != 0;
	return wrong;
}
