// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/host.h>
#include <gpulink/names.h>

#include "portable/sysfs/pci.h"

#define CLASS_VGA 0x0300
#define CLASS_3D 0x0302
#define CLASS_OTHER_DISPLAY 0x0380
#define CLASS_CXL_MEMORY 0x0502
#define CLASS_ACCELERATOR 0x1200

#define EXTENDED_CAPABILITIES 0x100
#define MAX_CAPABILITIES 64 /* a list may be circular */
#define CAPABILITY_ACS 0x000d
#define ACS_REDIRECTS 0x000c /* of requests and of completions */

bool gl_pci_address_valid(const char *text)
{
	struct gl_text rest = { .pos = text, .end = text + strlen(text) };
	u64 domain, function;
	u8 bus, slot;

	return rest.end - rest.pos <= GPULINK_ID_LEN && gl_text_number(&rest, 16, &domain) &&
	       gl_text_take(&rest, ":") && gl_text_hex_byte(&rest, &bus) &&
	       gl_text_take(&rest, ":") && gl_text_hex_byte(&rest, &slot) &&
	       gl_text_take(&rest, ".") && gl_text_number(&rest, 8, &function) &&
	       rest.pos == rest.end;
}

int gl_pci_driver(struct gl_attr *attr, const char *address, char driver[GL_ID_SIZE])
{
	int ret = gl_attr_readlink(attr, GL_PCI_DEVICES "/%s/driver", address);

	gl_copy_string(driver, GL_ID_SIZE, ret ? "" : gl_attr_basename(attr));
	gl_make_printable(driver);
	return ret == -ENOENT ? 0 : ret;
}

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
	case CLASS_ACCELERATOR:
		return GPULINK_KIND_GPU;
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

bool gl_pci_is_passthrough_driver(const char *driver)
{
	return strstr(driver, "vfio") || gl_streq(driver, "pciback") ||
	       gl_streq(driver, "pci-stub");
}

bool gl_pci_suspended(struct gl_attr *attr, const char *address)
{
	struct gl_text text;

	if (gl_attr_read_device(attr, address, "power/runtime_status"))
		return false;
	text = gl_attr_text(attr);
	return gl_text_take(&text, "suspend") || gl_text_take(&text, "resuming");
}

/* Fails beyond the part that the caller may read, and for a device that does not answer. */
static bool read_config(struct gl_attr *attr, const char *address, u32 offset, u32 *ret_value)
{
	u8 bytes[4];

	snprintf(attr->path, sizeof(attr->path), GL_PCI_DEVICES "/%s/config", address);
	if (gl_host_read_at(attr->path, bytes, sizeof(bytes), offset) != sizeof(bytes))
		return false;
	*ret_value = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (u32)bytes[3] << 24;
	return *ret_value != U32_MAX;
}

u32 gl_pci_acs(struct gl_attr *attr, const char *port)
{
	u32 offset = EXTENDED_CAPABILITIES, value;

	for (unsigned int i = 0; i < MAX_CAPABILITIES; i++) {
		if (!read_config(attr, port, offset, &value))
			return 0;
		if ((value & U16_MAX) == CAPABILITY_ACS) {
			if (!read_config(attr, port, offset + 4, &value))
				return 0;
			return GPULINK_LINK_FLAGS_ACS_KNOWN |
			       (value >> 16 & ACS_REDIRECTS ? GPULINK_LINK_FLAGS_ACS_REDIRECT : 0);
		}
		offset = value >> 20 & ~3U;
		if (offset < EXTENDED_CAPABILITIES)
			return GPULINK_LINK_FLAGS_ACS_KNOWN;
	}
	return 0;
}
