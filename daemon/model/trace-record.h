/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the BPF programs hand to the daemon. */
#pragma once

#include <linux/types.h>

#define TRACE_DEVICE_SIZE 24
#define TRACE_TEXT_SIZE 192

enum trace_kind {
	TRACE_XID,		 /* code is the Xid; text has no prefix */
	TRACE_SXID,		 /* code is the SXid; text has no prefix */
	TRACE_AER,		 /* code is the status bits; severity as in linux/aer.h */
	TRACE_CXL_CORRECTABLE,	 /* code is the RAS status bits */
	TRACE_CXL_UNCORRECTABLE, /* code is the RAS status bits */
	TRACE_PCIE_LINK,	 /* device is a port; text says what has changed */
	TRACE_HOTPLUG,		 /* device is a port; code is an enum trace_hotplug */
	TRACE_KINDS,
};

/* The kernel's enum pci_hotplug_event. */
enum trace_hotplug {
	TRACE_LINK_UP,
	TRACE_LINK_DOWN,
	TRACE_CARD_PRESENT,
	TRACE_CARD_NOT_PRESENT,
};

struct trace_record {
	__u64 boottime_ns; /* of the last occurrence */
	__u64 count;	   /* occurrences merged into it: more than 1 in a storm */
	__u32 kind;
	__u32 code;
	__u32 severity;
	__u16 link_width, link_speed;	/* of TRACE_PCIE_LINK; an enum pci_bus_speed */
	char device[TRACE_DEVICE_SIZE]; /* a PCI address */
	char text[TRACE_TEXT_SIZE];
};
