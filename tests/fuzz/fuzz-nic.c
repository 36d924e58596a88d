// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The search for NICs, and the files of RDMA and Ethernet ports. host.c gives the format. */
#include "fabric/nic/reader/nic.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static char *everything[] = { "*", NULL };

	probe_options.fabric = everything;
	/* Its scan enlists the Ethernet reader too. */
	sample_input(&gl_rdma_reader, data, size);
	return 0;
}
