/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The files that identify a machine, in the real root or in a copy of one. */
#pragma once

#include <gpulink/report.h>

/* Returns NULL if @sysroot is usable, or an error message that the caller frees. */
char *sysroot_check(const char *sysroot);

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

/* Relative to the root. A capture saves each of these. */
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

/* Reads the first line of a file below @sysroot, which may be NULL. False if missing or empty. */
bool machine_read_line(const char *sysroot, const char *name, char line[GL_TEXT_SIZE]);
/* The same for an attribute, such as "version", of the module that is named as @driver is. */
bool machine_read_module(const char *sysroot, const char *driver, const char *attribute,
			 char line[GL_TEXT_SIZE]);
/* The name of that file below the root. The caller frees it. */
char *machine_module_file(const char *driver, const char *attribute);
