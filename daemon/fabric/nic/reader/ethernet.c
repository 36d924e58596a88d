// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The Ethernet reader: the interfaces that the administrator has named, whatever their driver. */
#include "fabric/nic/reader/nic.h"

#define SOURCE(name, from, ...)                               \
	{                                                     \
		.file = (from), GL_COUNTER(name), __VA_ARGS__ \
	}
#define TRAFFIC(name, from) SOURCE(name, from, .group = SOURCE_INTERFACE_TRAFFIC)

/* rx_errors is left out: it counts the CRC errors again, and frames that are only too long. */
static const struct counter_source sources[] = {
	SOURCE(LINK_DOWNED, "carrier_down_count"),
	TRAFFIC(TRANSMIT_BYTES, "statistics/tx_bytes"),
	TRAFFIC(RECEIVE_BYTES, "statistics/rx_bytes"),
	TRAFFIC(TRANSMIT_PACKETS, "statistics/tx_packets"),
	TRAFFIC(RECEIVE_PACKETS, "statistics/rx_packets"),
	SOURCE(CRC_ERRORS, "statistics/rx_crc_errors", .group = SOURCE_INTERFACE_CRC),
	TRAFFIC(TRANSMIT_DISCARDS, "statistics/tx_dropped"),
	TRAFFIC(RECEIVE_DISCARDS, "statistics/rx_dropped"),
};

static void locate(struct gl_attr *attr, const struct nic *nic, struct port *port)
{
	snprintf(port->directory, sizeof(port->directory), NET_CLASS "/%s", port->place.interface);
	gl_set_string(port->link.link_layer, "ethernet");
	port->costly = true;
}

static bool is_one_of(const char *text, const char *const *words)
{
	while (*words && !gl_streq(text, *words))
		words++;
	return *words;
}

/* The operational state can be a second behind the carrier, and some drivers leave it unknown. */
static int read_state(struct gl_attr *attr, struct port *port)
{
	static const char *const down[] = { "down\n",	 "lowerlayerdown\n", "dormant\n",
					    "testing\n", "notpresent\n",     NULL };
	static const char *const up[] = { "up\n", "unknown\n", NULL };
	int ret = port_read(attr, port, "operstate");
	u64 carrier = 1;

	if (ret)
		return ret;
	if (is_one_of(attr->data, down))
		carrier = 0;
	else if (is_one_of(attr->data, up))
		ret = port_read_number(attr, port, "carrier", &carrier);
	else
		return -EBADMSG;

	/* EINVAL means that the interface has just been set down. */
	port->link.state =
		carrier && ret != -EINVAL ? GPULINK_LINK_STATE_UP : GPULINK_LINK_STATE_DOWN;
	return ret == -EINVAL || ret == -ENOENT ? 0 : ret;
}

static int read_rate(struct gl_attr *attr, struct port *port)
{
	return interface_read_bandwidth(attr, port->place.interface, &port->link.bandwidth);
}

static const struct port_class ethernet_ports = {
	.type = GPULINK_LINK_TYPE_ETHERNET,
	.link_prefix = "net",
	.sources = sources,
	.n_sources = ARRAY_SIZE(sources),
	.locate = locate,
	.read_state = read_state,
	.read_rate = read_rate,
};

static void ethernet_read(struct gl_sampler *sampler)
{
	nic_read(sampler, &ethernet_ports);
}

static void ethernet_report(struct gl_sampler *sampler, struct gl_report *report)
{
	nic_report(sampler, &ethernet_ports, report);
}

const struct gl_reader gl_ethernet_reader = {
	.id = GPULINK_READER_ETHERNET,
	.state_size = sizeof(struct nic_state),
	.scan = nic_scan,
	.read = ethernet_read,
	.report = ethernet_report,
	.release = nic_release,
};
