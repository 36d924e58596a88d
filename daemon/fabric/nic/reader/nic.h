/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The readers of NICs. scan.c finds the NICs without calling into their drivers, port.c paces the
 * reads, and each reader says which files hold what.
 */
#pragma once

#include "base/util.h"
#include "probe/probe.h"

#define RDMA_CLASS "class/infiniband"
#define NET_CLASS "class/net"

#define NIC_MAX_PORTS 8
#define NIC_MAX_SOURCES 48
#define NIC_NAME_SIZE 64

/* Queries that need a running kernel, and not a copy of sysfs. Errors are negative errnos. */
struct nic_services {
	/* Sets only the counters that the driver provides. */
	int (*read_counters)(const char *interface, u64 *counters);
	int (*read_down_reason)(const char *interface, char reason[GL_ID_SIZE]);
	bool (*manages_switch)(const char *address);
};

/* Weak, because only the probe links the libraries that the services need. */
extern const struct nic_services live_nic_services __attribute__((weak));

static inline const struct nic_services *nic_services(void)
{
	return probe_options.live ? &live_nic_services : NULL;
}

/* A NIC as the scan finds it. One that is not to be read has no ports. */
struct nic {
	char id[GL_ID_SIZE];
	char name[NIC_NAME_SIZE];
	u32 flags;
	unsigned int n_ports;
	struct nic_port {
		u32 number;
		char interface[GL_NAME_SIZE];
	} ports[NIC_MAX_PORTS];
};

/* When a failed read may be tried again. */
struct backoff {
	u64 until_ns, delay_ns;
	int error;
	bool worked;
};

/* The durations of the last two rounds. The shorter is used, to ignore a single delay. */
struct pace {
	u64 took_ns[2];
};

struct port {
	struct nic_port place;
	char directory[NIC_NAME_SIZE + 48];
	struct gl_link link;
	u64 now_ns;
	u32 raw_state; /* as the driver's file gives it */
	bool lid_read;

	struct backoff state_backoff, detail_backoff, rate_backoff;
	struct backoff reason_backoff, ethtool_backoff;
	struct backoff sources[NIC_MAX_SOURCES];
};

/* A file that may hold a counter. If several hold the same one, the first that works is kept. */
struct counter_source {
	const char *file; /* in the port's directory */
	u32 counter;
	u8 bits;	       /* its width, if it saturates */
	u8 scale;	       /* a multiplier; 0 means 1 */
	bool in_interface_dir; /* @file is in the Ethernet interface's directory instead */
};

/* The reads return 0 or a negative errno. */
struct port_class {
	u32 type;
	const char *link_prefix;
	const struct counter_source *sources;
	unsigned int n_sources;

	/* Sets the directory and, if it is not known yet, the link layer. */
	void (*locate)(struct gl_attr *attr, const struct nic *nic, struct port *port);
	int (*read_state)(struct gl_attr *attr, struct port *port);
	/* Optional: reads details of the state, and may refine the state. */
	int (*read_detail)(struct gl_attr *attr, struct port *port);
	int (*read_rate)(struct gl_attr *attr, struct port *port);
};

struct nic_state {
	struct nic found; /* by the latest scan; under the roster's lock */
	struct nic nic;
	struct port *ports[NIC_MAX_PORTS];
	struct pace state_pace, counter_pace;
	u64 counters_due_ns, ethtool_due_ns;
};

/* These read @file in the port's directory. */
int port_read(struct gl_attr *attr, const struct port *port, const char *file);
int port_read_number(struct gl_attr *attr, const struct port *port, const char *file,
		     u64 *ret_value);
bool interface_is_switched_off(struct gl_attr *attr, const char *interface);

/* The members of a struct gl_reader whose state is a struct nic_state. */
int nic_scan(void);
void nic_read(struct gl_sampler *sampler, const struct port_class *class);
void nic_report(struct gl_sampler *sampler, const struct port_class *class,
		struct gl_report *report);
void nic_release(struct gl_sampler *sampler);

extern const struct gl_reader gl_rdma_reader, gl_ethernet_reader;
