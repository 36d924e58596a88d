// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The allocator of the portable code. */
#include <stdlib.h>

#include <gpulink/host.h>

void *gl_host_alloc(size_t size)
{
	return calloc(1, size);
}

void gl_host_free(void *ptr)
{
	free(ptr);
}
