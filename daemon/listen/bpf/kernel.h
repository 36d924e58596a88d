/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The members that the programs read. libbpf finds their offsets in the running kernel.
 * Every type is one of vmlinux: to read a module's BTF takes CAP_SYS_ADMIN.
 */
#ifndef GPULINK_BPF_KERNEL_H
#define GPULINK_BPF_KERNEL_H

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

#endif
