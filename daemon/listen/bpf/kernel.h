/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The kernel structures that the programs read; libbpf relocates the offsets. All are vmlinux
 * types, because reading a module's BTF takes CAP_SYS_ADMIN.
 */
#pragma once

#define __relocated __attribute__((preserve_access_index))

struct kobject {
	const char *name;
} __relocated;

struct device {
	struct kobject kobj;
	struct device *parent;
} __relocated;

struct pci_dev {
	struct device dev;
} __relocated;

struct pci_bus {
	struct pci_dev *self;
	unsigned char cur_bus_speed;
} __relocated;
