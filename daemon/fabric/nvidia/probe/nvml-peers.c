// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Where each NVLink leads, and its version. These change only when a link
 * trains, and what NVML says of a link that is down is not documented.
 */
#include "fabric/nvidia/probe/nvml-reader.h"
#include "portable/sysfs/pci.h"

#define VENDOR_IBM 0x1014
#define CLASS_DISPLAY 0x03
#define CLASS_BRIDGE 0x06

/* The first driver branch whose header is known to define the NVLink version codes. */
#define NUMBERED_BRANCH 570

static u32 generation_of(u32 architecture)
{
	static const u8 generations[] = {
		[NV_DEVICE_ARCH_PASCAL] = 1, [NV_DEVICE_ARCH_VOLTA] = 2,
		[NV_DEVICE_ARCH_TURING] = 2, [NV_DEVICE_ARCH_AMPERE] = 3,
		[NV_DEVICE_ARCH_HOPPER] = 4, [NV_DEVICE_ARCH_BLACKWELL] = 5,
		[NV_DEVICE_ARCH_RUBIN] = 6,
	};

	return architecture < ARRAY_SIZE(generations) ? generations[architecture] : 0;
}

static u32 version_in_tenths(u32 code)
{
	static const u8 versions[] = {
		[NV_NVLINK_VERSION_1_0] = 10, [NV_NVLINK_VERSION_2_0] = 20,
		[NV_NVLINK_VERSION_2_2] = 22, [NV_NVLINK_VERSION_3_0] = 30,
		[NV_NVLINK_VERSION_3_1] = 31, [NV_NVLINK_VERSION_4_0] = 40,
		[NV_NVLINK_VERSION_5_0] = 50, [NV_NVLINK_VERSION_6_0] = 60,
	};

	return code < ARRAY_SIZE(versions) ? versions[code] : 0;
}

/*
 * From NVLink 2.2 on, the kernel driver's codes are one higher than NVML's, and the library may
 * return either. The GPU's architecture decides which; where it cannot, the version is unknown.
 */
static u32 decode_version(u32 code, u32 architecture)
{
	u32 generation = generation_of(architecture);
	u32 as_nvml = version_in_tenths(code);
	u32 as_kernel = code > NV_NVLINK_VERSION_2_2 ? version_in_tenths(code - 1) : as_nvml;

	if (as_nvml == as_kernel)
		return !generation || as_nvml / 10 == generation ? as_nvml : 0;
	if (!generation)
		return 0;
	if (as_kernel / 10 != generation)
		return as_nvml / 10 == generation ? as_nvml : 0;
	if (as_nvml / 10 != generation)
		return as_kernel;
	return nvml_driver_branch >= NUMBERED_BRANCH ? as_nvml : 0;
}

/* Formats the address as sysfs does. Empty if NVML gave none, or its all-ones placeholder. */
static void format_address(const struct nv_pci_info *pci, char address[GL_ID_SIZE])
{
	memset(address, 0, GL_ID_SIZE);
	if (pci->bus_id[0] && pci->domain != U32_MAX && pci->bus <= 0xff && pci->slot <= 0x1f)
		snprintf(address, GL_ID_SIZE, "%04x:%02x:%02x.0", pci->domain, pci->bus, pci->slot);
}

/* For drivers that cannot name the type of a link's far end. */
static u32 kind_in_sysfs(struct gl_attr *attr, const char *address)
{
	u64 vendor, class_code;

	if (gl_attr_number(attr, address, "vendor", 16, &vendor) ||
	    gl_attr_number(attr, address, "class", 16, &class_code))
		return 0;
	if (vendor == VENDOR_IBM)
		return GPULINK_KIND_CPU;
	if (class_code >> 16 == CLASS_BRIDGE)
		return GPULINK_KIND_SWITCH;
	return class_code >> 16 == CLASS_DISPLAY ? GPULINK_KIND_GPU : 0;
}

static u32 kind_of_type(u32 type)
{
	switch (type) {
	case NV_NVLINK_DEVICE_TYPE_GPU:
		return GPULINK_KIND_GPU;
	case NV_NVLINK_DEVICE_TYPE_IBMNPU:
		return GPULINK_KIND_CPU;
	case NV_NVLINK_DEVICE_TYPE_SWITCH:
		return GPULINK_KIND_SWITCH;
	default:
		return 0;
	}
}

static void set_peer(struct nvml_link *link, u32 kind, const char *device)
{
	if (!gl_streq(link->peer_device, device))
		link->peer_port = GL_NO_INDEX;
	link->peer_kind = kind;
	gl_set_string(link->peer_device, device);
}

static bool read_peer(struct nvml_gpu *gpu, struct gl_attr *attr, u32 number)
{
	struct nvml_link *link = &gpu->nvlinks.items[number];
	char address[GL_ID_SIZE] = "";
	struct nv_pci_info pci = {};
	u32 type = 0, kind, result;

	result = nvml_call(DeviceGetNvLinkRemoteDeviceType, gpu->handle, number, &type);
	kind = nvml_check(gpu, "link peer", result) ? kind_of_type(type) : 0;

	result = nvml_call(DeviceGetNvLinkRemotePciInfo_v2, gpu->handle, number, &pci);
	if (!nvml_check_final(gpu, "link peer", result))
		return false;
	if (!result)
		format_address(&pci, address);
	if (!kind && address[0])
		kind = kind_in_sysfs(attr, address);
	else if (!kind && !result && pci.domain == U32_MAX)
		kind = GPULINK_KIND_SWITCH;

	if (kind == GPULINK_KIND_CPU)
		set_peer(link, kind, gpu->cpu);
	else if (kind && address[0])
		set_peer(link, kind, address);
	else if (kind == GPULINK_KIND_SWITCH)
		set_peer(link, kind, NVML_HIDDEN_FABRIC);
	return kind;
}

static bool read_far_port(struct nvml_gpu *gpu, u32 number)
{
	struct nvml_link *link = &gpu->nvlinks.items[number];
	u32 result;
	u64 port;

	/* A peer without a real PCI address has every port number given as 0. */
	if (!gl_pci_address_valid(link->peer_device))
		return true;
	result = nvml_read_field(gpu, NV_FI_DEV_NVLINK_REMOTE_NVLINK_ID, number, &port);
	if (port < U16_MAX)
		link->peer_port = port;
	return nvml_check_final(gpu, "far port", result);
}

static bool read_version(struct nvml_gpu *gpu, u32 number)
{
	u32 code = 0, result = nvml_call(DeviceGetNvLinkVersion, gpu->handle, number, &code);

	if (!result)
		gpu->nvlinks.items[number].version = decode_version(code, gpu->architecture);
	return nvml_check_final(gpu, "link version", result);
}

void nvml_read_peers(struct nvml_gpu *gpu, struct gl_attr *attr)
{
	for (u32 number = 0; number < gpu->nvlinks.count && !gpu->lost; number++) {
		struct nvml_link *link = &gpu->nvlinks.items[number];

		if (link->peer_read || !gl_state_works(link->state))
			continue;
		link->peer_read = read_peer(gpu, attr, number) && read_far_port(gpu, number);
		link->peer_read &= read_version(gpu, number);
	}
	for (u32 number = 0; number < gpu->c2c_links.count; number++)
		set_peer(&gpu->c2c_links.items[number], GPULINK_KIND_CPU, gpu->cpu);
}
