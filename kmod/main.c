// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/module.h>

#include "module.h"

static int __init gpulink_init(void)
{
	int ret;

	ret = gpulink_host_init();
	if (ret)
		return ret;
	ret = gpulink_sysfs_init();
	if (ret)
		goto err_host;
	ret = gpulink_workers_init();
	if (ret)
		goto err_sysfs;
	ret = gpulink_discovery_init();
	if (ret)
		goto err_workers;

	/* Register last: a listener treats a device that is missing from its first dump as lost. */
	ret = gpulink_netlink_init();
	if (ret)
		goto err_discovery;
	return 0;

err_discovery:
	gpulink_discovery_exit();
err_workers:
	gpulink_workers_exit();
err_sysfs:
	gpulink_sysfs_exit();
err_host:
	gpulink_host_exit();
	return ret;
}

static void __exit gpulink_exit(void)
{
	gpulink_netlink_exit();
	gpulink_discovery_exit();
	gpulink_workers_exit();
	gpulink_sysfs_exit();
	gpulink_host_exit();
}

module_init(gpulink_init);
module_exit(gpulink_exit);

MODULE_DESCRIPTION("State, counters and topology of the links between GPUs");
MODULE_LICENSE("Dual MIT/GPL");
