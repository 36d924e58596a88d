// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which PCI functions are watched, and as what. */
#include <gpulink/names.h>

#include "portable/sysfs/pci.h"

#define CLASS_VGA 0x0300
#define CLASS_3D 0x0302
#define CLASS_OTHER_DISPLAY 0x0380
#define CLASS_CXL_MEMORY 0x0502
#define CLASS_ACCELERATOR 0x1200

/* The consoles of management controllers and hypervisors are display devices, but no GPUs. */
static bool is_console_vendor(u32 vendor)
{
	static const u16 vendors[] = {
		0x1013, /* Cirrus Logic */
		0x102b, /* Matrox */
		0x1234, /* QEMU */
		0x126f, /* Silicon Motion */
		0x1414, /* Microsoft */
		0x15ad, /* VMware */
		0x18ca, /* XGI */
		0x19e5, /* Huawei */
		0x1a03, /* ASPEED */
		0x1af4, /* virtio */
		0x1b36, /* Red Hat */
		0x1d0f, /* Amazon */
		0x80ee, /* VirtualBox */
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(vendors); i++)
		if (vendors[i] == vendor)
			return true;
	return false;
}

bool gl_pci_is_other_accelerator(u32 vendor, u32 product)
{
	static const struct {
		u16 vendor, first_product, last_product;
	} others[] = {
		{ 0x1014, 0x044b, 0x044b }, /* IBM's GenWQE */
		{ 0x10ee, 0, U16_MAX },	    /* Xilinx */
		{ 0x1172, 0, U16_MAX },	    /* Altera */
		{ 0x1204, 0, U16_MAX },	    /* Lattice */
		{ 0x12ba, 0, U16_MAX },	    /* BittWare */
		{ 0x177d, 0xa000, 0xa0ff }, /* Cavium's compression and cipher engines */
		{ 0x198a, 0, U16_MAX },	    /* Nallatech */
		{ 0x19e5, 0xa250, 0xa259 }, /* HiSilicon's compression and cipher engines */
		{ 0x1c2c, 0, U16_MAX },	    /* Silicom Denmark */
		{ 0x4144, 0, U16_MAX },	    /* Alpha Data */
		/* Intel's FPGAs */
		{ 0x8086, 0x09c4, 0x09c5 },
		{ 0x8086, 0x0b2b, 0x0b2c },
		{ 0x8086, 0x0b30, 0x0b31 },
		{ 0x8086, 0xbcbd, 0xbcc1 },
		{ 0x8086, 0xbcce, 0xbccf },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(others); i++)
		if (vendor == others[i].vendor && product >= others[i].first_product &&
		    product <= others[i].last_product)
			return true;
	return false;
}

/* Devices that are known by their driver or their ids, whatever their class. */
static const struct known_device {
	u32 kind;
	const char *driver;
	u16 vendor, first_product, last_product;
} known_devices[] = {
	{ GPULINK_KIND_GPU, .driver = "amdgpu" },
	{ GPULINK_KIND_GPU, .driver = "nvidia" },
	{ GPULINK_KIND_SWITCH, "nvidia-nvswitch", 0x10de, 0x1ac2, 0x1ac2 },
	{ GPULINK_KIND_SWITCH, "nvidia-nvswitch", 0x10de, 0x1ae8, 0x1ae8 },
	{ GPULINK_KIND_SWITCH, "nvidia-nvswitch", 0x10de, 0x1af0, 0x1aff },
	{ GPULINK_KIND_SWITCH, "nvidia-nvswitch", 0x10de, 0x22a0, 0x22a7 },
};

u32 gl_pci_kind(u32 vendor, u32 product, u32 class_code, bool has_physical_function,
		const char *driver)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(known_devices); i++) {
		const struct known_device *known = &known_devices[i];

		if (gl_streq(driver, known->driver) ||
		    (vendor && vendor == known->vendor && product >= known->first_product &&
		     product <= known->last_product))
			return known->kind;
	}
	/* A host's virtual functions come and go at will, and have no links of their own. */
	if (has_physical_function)
		return 0;

	switch (class_code >> 8) {
	case CLASS_3D:
		return GPULINK_KIND_GPU;
	case CLASS_ACCELERATOR:
		return gl_pci_is_other_accelerator(vendor, product) ? 0 : GPULINK_KIND_GPU;
	case CLASS_VGA:
	case CLASS_OTHER_DISPLAY:
		return is_console_vendor(vendor) ? 0 : GPULINK_KIND_GPU;
	case CLASS_CXL_MEMORY:
		return GPULINK_KIND_CXL;
	default:
		return 0;
	}
}

u32 gl_pci_class_flags(u32 class_code)
{
	if (class_code >> 8 == CLASS_VGA)
		return GPULINK_REPORT_FLAGS_VGA;
	return class_code >> 8 == CLASS_ACCELERATOR ? GPULINK_REPORT_FLAGS_ACCELERATOR : 0;
}
