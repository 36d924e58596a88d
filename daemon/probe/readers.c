// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "fabric/nic/reader/nic.h"
#include "portable/amdgpu/amdgpu.h"
#include "portable/sysfs/pci.h"
#include "probe/probe.h"

const struct gl_reader *const file_readers[] = {
	&gl_pcie_reader, &gl_amdgpu_reader, &gl_rdma_reader, &gl_ethernet_reader, NULL,
};
