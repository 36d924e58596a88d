// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* KFD's topology, and the xGMI, RAS, UALink and identity files. host.c gives the format. */
#include "fuzz.h"
#include "portable/amdgpu/amdgpu.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	sample_input(&gl_amdgpu_reader, data, size);
	return 0;
}
