// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The metrics of NICs, beyond those that every link has. */
#include <gpulink/names.h>

#include "fabric/nic/nic.h"
#include "output/metrics-output.h"

static void put_affinity(struct output *out, const struct node *node)
{
	const struct device *gpu, *nic;

	family(out, "nic_info", "gauge", "Each NIC's name, and what it is to the GPUs.");
	node_for_each_kind(nic, node, GPULINK_KIND_NIC)
		series(out,
		       LABELS(DEVICE_LABELS(nic), "name", nic->name, "role",
			      nic_role_name(nic->role)),
		       1);

	family(out, "nic_affinity_info", "gauge", "Each GPU's nearest NICs.");
	node_for_each_kind(gpu, node, GPULINK_KIND_GPU)
		node_for_each_kind(nic, node, GPULINK_KIND_NIC)
			if (nic_serves(node, nic, gpu))
				series(out,
				       LABELS(DEVICE_LABELS(gpu), "nic", nic->record.id, "distance",
					      distance_name(device_pcie_distance(gpu, nic)), "acs",
					      peer_traffic_route(gpu, nic)),
				       1);
}

void nic_put_metrics(struct output *out, const struct node *node)
{
	const struct link *link;

	put_affinity(out, node);
	LINK_FAMILY("port_transmit_packets_total", "counter", "Packets sent by a NIC's port.",
		    link->record.expected && link_is_nic_port(link),
		    link->counters.total[GL_COUNTER(TRANSMIT_PACKETS)]);
	LINK_FAMILY("port_receive_packets_total", "counter", "Packets received by a NIC's port.",
		    link->record.expected && link_is_nic_port(link),
		    link->counters.total[GL_COUNTER(RECEIVE_PACKETS)]);

	family(out, "link_congestion_total", "counter",
	       "Signs of congestion on the link, by kind.");
	node_for_each_link(link, node)
		for_each_counter(counter, &link->counters)
			if (link->record.expected &&
			    gl_counter_class(counter) == GL_CLASS_CONGESTION)
				series(out,
				       LABELS(LINK_LABELS(link), "kind", gl_counter_name(counter)),
				       link->counters.total[counter]);

	family(out, "link_counter_saturated", "gauge",
	       "One series for each counter that is stuck at its maximum.");
	node_for_each_link(link, node)
		for_each_counter(counter, &link->counters)
			if (link->record.expected && gl_link_saturated(&link->seen, counter))
				series(out,
				       LABELS(LINK_LABELS(link), "kind", gl_counter_name(counter)),
				       1);
}
