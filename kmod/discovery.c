// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the devices to watch. The bus notifier runs under the device and rescan
 * locks, so it only queues an event; a work item then compares the whole bus with
 * the roster, which also makes up for an event that could not be allocated.
 */
#include <linux/llist.h>
#include <linux/pci.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "module.h"
#include "portable/sysfs/pci.h"

/* A device whose samplers are out of date, even if it looks the same by the time of the scan. */
struct bus_event {
	struct llist_node node;
	char address[GL_ID_SIZE];
	bool removed;
};

static LLIST_HEAD(bus_events);

static struct gl_attr scratch; /* only scan_bus() uses it */
static int scan_error;

static int is_cxl_memdev(struct device *dev, void *data)
{
	/* By name, since the bus belongs to a module that need not be there. */
	return dev->bus && gl_streq(dev->bus->name, "cxl") && strstarts(dev_name(dev), "mem");
}

static int scan_device(struct pci_dev *pdev)
{
	char driver[GL_ID_SIZE];
	int driver_error, ret;
	u32 kind;

	/* Not pdev->driver, which would need the device lock that a probe holds for minutes. */
	driver_error = gl_pci_driver(&scratch, pci_name(pdev), driver);
	kind = gl_pci_kind(pdev->vendor, pdev->device, pdev->class, pdev->is_virtfn, driver);
	/* A CXL accelerator lacks the CXL class, but its driver adds a memory device below it. */
	if (!kind && device_for_each_child(&pdev->dev, NULL, is_cxl_memdev))
		kind = GPULINK_KIND_CXL;

	mutex_lock(&gpulink_lock);
	ret = gl_roster_found(&gpulink_roster, pci_name(pdev), kind, driver,
			      ktime_get_boottime_ns());
	mutex_unlock(&gpulink_lock);

	/* The PCIe reader reports any other reason why the driver link cannot be read. */
	return driver_error == -ENOMEM ? driver_error : ret;
}

static void handle_bus_events(void)
{
	struct llist_node *first = llist_del_all(&bus_events);
	struct bus_event *event, *next;

	mutex_lock(&gpulink_lock);
	llist_for_each_entry_safe(event, next, first, node) {
		gl_roster_forget(&gpulink_roster, event->address, !event->removed);
		gl_roster_sample_now(&gpulink_roster, event->address, ktime_get_boottime_ns());
		kfree(event);
	}
	mutex_unlock(&gpulink_lock);
}

static void scan_bus(struct work_struct *work)
{
	struct pci_dev *pdev = NULL;
	int error = 0;

	handle_bus_events();

	for_each_pci_dev(pdev) {
		int ret = scan_device(pdev);

		if (ret == -E2BIG)
			pr_warn_once("more than %d devices; not watching %s\n", GL_MAX_DEVICES,
				     pci_name(pdev));
		else if (ret)
			error = ret;
	}

	mutex_lock(&gpulink_lock);
	gl_roster_end_scan(&gpulink_roster);
	mutex_unlock(&gpulink_lock);

	WRITE_ONCE(scan_error, error);
	if (error)
		queue_delayed_work(gpulink_queue, to_delayed_work(work), HZ);
}

static DECLARE_DELAYED_WORK(scan_work, scan_bus);

static void queue_bus_event(struct device *dev, bool removed)
{
	struct bus_event *event = kzalloc(sizeof(*event), GFP_KERNEL);

	if (!event)
		return;
	strscpy(event->address, dev_name(dev), sizeof(event->address));
	event->removed = removed;
	llist_add(&event->node, &bus_events);
}

static int bus_changed(struct notifier_block *block, unsigned long action, void *dev)
{
	switch (action) {
	case BUS_NOTIFY_BOUND_DRIVER:
	case BUS_NOTIFY_DRIVER_NOT_BOUND:
	case BUS_NOTIFY_UNBIND_DRIVER:
	case BUS_NOTIFY_REMOVED_DEVICE:
		queue_bus_event(dev, action == BUS_NOTIFY_REMOVED_DEVICE);
		break;
	case BUS_NOTIFY_ADD_DEVICE:
		break;
	default:
		return NOTIFY_DONE;
	}
	mod_delayed_work(gpulink_queue, &scan_work, 0);
	return NOTIFY_OK;
}

static struct notifier_block bus_notifier = { .notifier_call = bus_changed };

int gpulink_discovery_init(void)
{
	int ret = bus_register_notifier(&pci_bus_type, &bus_notifier);

	if (ret)
		return ret;

	queue_delayed_work(gpulink_queue, &scan_work, 0);
	flush_delayed_work(&scan_work);
	ret = READ_ONCE(scan_error);
	if (ret)
		gpulink_discovery_exit();
	return ret;
}

void gpulink_discovery_exit(void)
{
	bus_unregister_notifier(&pci_bus_type, &bus_notifier);
	cancel_delayed_work_sync(&scan_work);
	handle_bus_events();
}
