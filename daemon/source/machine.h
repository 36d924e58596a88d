/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which machine and which boot this is, from /proc and /sys or from a sysroot's copy of them. */
#ifndef GPULINK_MACHINE_H
#define GPULINK_MACHINE_H

#include <gpulink/report.h>

enum machine_file {
	MACHINE_CPUINFO,
	MACHINE_UPTIME,
	MACHINE_KERNEL,
	MACHINE_BOOT_ID,
	MACHINE_VENDOR,
	MACHINE_PRODUCT,
	MACHINE_UUID,
	MACHINE_HYPERVISOR,
	MACHINE_FILES
};

/* From the root. A capture saves each of these. */
static const char *const machine_files[MACHINE_FILES] = {
	[MACHINE_CPUINFO] = "proc/cpuinfo",
	[MACHINE_UPTIME] = "proc/uptime",
	[MACHINE_KERNEL] = "proc/sys/kernel/osrelease",
	[MACHINE_BOOT_ID] = "proc/sys/kernel/random/boot_id",
	[MACHINE_VENDOR] = "sys/class/dmi/id/sys_vendor",
	[MACHINE_PRODUCT] = "sys/class/dmi/id/product_name",
	[MACHINE_UUID] = "sys/class/dmi/id/product_uuid",
	[MACHINE_HYPERVISOR] = "sys/hypervisor/type",
};

struct node;

struct machine {
	bool known;
	char uptime[GL_TEXT_SIZE]; /* as the sysroot's file last had it */
};

/* Call at the start, and then once a second. */
void machine_update(struct machine *machine, struct node *node);

/* The first line of a file below @sysroot, which may be NULL. False if there is none. */
bool machine_read_line(const char *sysroot, const char *name, char line[GL_TEXT_SIZE]);

#endif
