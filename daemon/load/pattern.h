/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Data that differs at every place, and for every seed. Sizes are multiples of 8. */
#pragma once

#include <gpulink/base.h>

void pattern_fill(void *buffer, size_t size, u32 seed);

/* The number of bytes that are not as pattern_fill() wrote them. */
u64 pattern_count_wrong(const void *buffer, size_t size, u32 seed);
