// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Stands in for ethtool. A simulated interface lists its counters in a file, as "NAME VALUE". */
#include <gpulink/names.h>

#include "fabric/nic/reader/nic.h"

static int read_counters(const char *interface, u64 *counters)
{
	static struct gl_attr attr;
	char *rest = attr.data, *name;

	/* For the real one too, an interface that is not there is no error. */
	if (gl_attr_read(&attr, NET_CLASS "/%s/ethtool", interface))
		return 0;
	while ((name = strsep(&rest, " ")) && rest) {
		u64 value = strtoull(strsep(&rest, "\n"), NULL, 10);

		for (u32 counter = 1; counter < GL_COUNTERS; counter++)
			if (gl_streq(name, gl_counter_name(counter)))
				counters[counter] = value;
	}
	return 0;
}

static int read_down_reason(const char *interface, char reason[GL_ID_SIZE])
{
	return 0;
}

static bool manages_switch(const char *address)
{
	return false;
}

const struct nic_services live_nic_services = {
	.read_counters = read_counters,
	.read_down_reason = read_down_reason,
	.manages_switch = manages_switch,
};

__attribute__((constructor)) static void use_services(void)
{
	probe_options.live = true;
}
