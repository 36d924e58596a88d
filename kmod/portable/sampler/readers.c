// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "portable/amdgpu/amdgpu.h"
#include "portable/sysfs/pci.h"

const struct gl_reader *const gl_portable_readers[] = {
	&gl_pcie_reader,
	&gl_amdgpu_reader,
	NULL,
};
