// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/link.h"
#include "model/pcie-acs.h"

static bool is_below(const struct device *device, const char *port)
{
	const struct link *link;

	return vec_find(link, &device->links,
			link_traits(link)->uplink && gl_streq(link->seen.peer_device, port));
}

/* Follows the traffic from @from up to the switch that it shares with @to. */
static bool add_ports(const struct device *from, const struct device *to, struct vec *ports)
{
	struct link *link;
	bool known = true;

	vec_for_each(link, &from->links) {
		if (!link_traits(link)->uplink || !link->reported ||
		    is_below(to, link->seen.peer_device))
			continue;
		known &= !!(link->seen.flags & GPULINK_LINK_FLAGS_ACS_KNOWN);
		if (link->seen.flags & GPULINK_LINK_FLAGS_ACS_REDIRECT)
			vec_append(ports, link->seen.peer_device);
	}
	return known;
}

bool find_redirecting_ports(const struct device *a, const struct device *b, struct vec *ports)
{
	bool known = add_ports(a, b, ports);

	return add_ports(b, a, ports) && known;
}
