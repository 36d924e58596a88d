// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The PCI core's files and symlinks, and configuration space. host.c gives the format. */
#include "fuzz.h"
#include "portable/sysfs/pci.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	sample_input(&gl_pcie_reader, data, size);
	return 0;
}
