// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the devices to watch. The bus notifier runs under the device and rescan
 * locks, so it only leaves a note; a work item then compares the whole bus with
 * the roster, which also makes up for a note that could not be allocated.
 */
#include <linux/llist.h>
#include <linux/pci.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "module.h"
#include "portable/sysfs/pci.h"

/* A device whose samplers are out of date, even if it looks the same by the time of the scan. */
struct note {
	struct llist_node node;
	char address[GL_ID_SIZE];
	bool removed;
};

static LLIST_HEAD(notes);

static struct gl_attr scratch; /* the work item's */
static int scan_error;

static int is_cxl_memdev(struct device *dev, void *data)
{
	/* By name, since the bus belongs to a module that need not be there. */
	return dev->bus && gl_streq(dev->bus->name, "cxl") && strstarts(dev_name(dev), "mem");
}

static int consider(struct pci_dev *pdev)
{
	char driver[GL_ID_SIZE];
	int driver_error, ret;
	u32 kind;

	/* Not pdev->driver, which would need the device lock that a probe holds for minutes. */
	driver_error = gl_pci_driver(&scratch, pci_name(pdev), driver);
	kind = gl_pci_kind(pdev->vendor, pdev->device, pdev->class, pdev->is_virtfn, driver);
	/* An accelerator has a class of its own, and its driver puts its memory on the CXL bus. */
	if (!kind && device_for_each_child(&pdev->dev, NULL, is_cxl_memdev))
		kind = GPULINK_KIND_CXL;

	mutex_lock(&gpulink_lock);
	ret = gl_roster_found(&gpulink_roster, pci_name(pdev), kind, driver,
			      ktime_get_boottime_ns());
	mutex_unlock(&gpulink_lock);

	/* The PCIe reader reports any other reason why the driver cannot be told. */
	return driver_error == -ENOMEM ? driver_error : ret;
}

static void read_notes(void)
{
	struct llist_node *first = llist_del_all(&notes);
	struct note *note, *next;

	mutex_lock(&gpulink_lock);
	llist_for_each_entry_safe(note, next, first, node) {
		gl_roster_forget(&gpulink_roster, note->address, !note->removed);
		gl_roster_sample_now(&gpulink_roster, note->address, ktime_get_boottime_ns());
		kfree(note);
	}
	mutex_unlock(&gpulink_lock);
}

static void scan_bus(struct work_struct *work)
{
	struct pci_dev *pdev = NULL;
	int error = 0;

	read_notes();

	for_each_pci_dev(pdev) {
		int ret = consider(pdev);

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

static void leave_note(struct device *dev, bool removed)
{
	struct note *note = kzalloc(sizeof(*note), GFP_KERNEL);

	if (!note)
		return;
	strscpy(note->address, dev_name(dev), sizeof(note->address));
	note->removed = removed;
	llist_add(&note->node, &notes);
}

static int bus_changed(struct notifier_block *block, unsigned long action, void *dev)
{
	switch (action) {
	case BUS_NOTIFY_BOUND_DRIVER:
	case BUS_NOTIFY_DRIVER_NOT_BOUND:
	case BUS_NOTIFY_UNBIND_DRIVER:
	case BUS_NOTIFY_REMOVED_DEVICE:
		leave_note(dev, action == BUS_NOTIFY_REMOVED_DEVICE);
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
	read_notes();
}
