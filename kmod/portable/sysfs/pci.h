/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What several readers, and discovery, need to know about a PCI device. */
#ifndef GPULINK_PCI_H
#define GPULINK_PCI_H

#include "portable/sysfs/attr.h"

/* Whether @text is an address as sysfs spells it: 0000:05:00.0. */
bool gl_pci_address_valid(const char *text);

/* The name of the bound driver; empty if there is none. */
int gl_pci_driver(struct gl_attr *attr, const char *address, char driver[GL_ID_SIZE]);

/* The enum gpulink_kind of a device that gpulink watches, or 0. */
u32 gl_pci_kind(u32 vendor, u32 product, u32 class_code, bool has_physical_function,
		const char *driver);

/* An FPGA or an offload engine, which has the class of a data-centre GPU. Unknown ids are not. */
bool gl_pci_is_other_accelerator(u32 vendor, u32 product);

/* The report flags for a device's PCI class. */
u32 gl_pci_class_flags(u32 class_code);

/* Whether the driver only reserves a device for a virtual machine. */
bool gl_pci_is_passthrough_driver(const char *driver);

/* Ask this first: most other reads wake a sleeping device, or keep it awake. */
bool gl_pci_suspended(struct gl_attr *attr, const char *address);

/* The ACS link flags of a port; 0 without CAP_SYS_ADMIN, which extended config space needs. */
u32 gl_pci_acs(struct gl_attr *attr, const char *port);

/*
 * Bytes a second in one direction, from Mbit/s on each lane. Less the line code:
 * 8b/10b, then 128b/130b, then flits of 256 bytes that carry 242.
 */
static inline u64 gl_pcie_payload(u32 width, u32 speed)
{
	u64 raw = (u64)width * speed * (1000000 / 8);

	if (speed <= 5000)
		return div64_u64(raw * 8, 10);
	if (speed <= 32000)
		return div64_u64(raw * 128, 130);
	return div64_u64(raw * 242, 256);
}

#endif
