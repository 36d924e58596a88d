// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "../clock.h"
#include "portable/pci.h"
#include "probe.h"

static int consider(const char *address)
{
	static struct gl_attr attr;
	u64 vendor = 0, product = 0, class_code = 0;
	char driver[GL_ID_SIZE];
	bool is_virtual;
	u32 kind;
	int ret;

	gl_pci_driver(&attr, address, driver);
	gl_attr_number(&attr, address, "vendor", 16, &vendor);
	gl_attr_number(&attr, address, "device", 16, &product);
	gl_attr_number(&attr, address, "class", 16, &class_code);
	is_virtual = !gl_attr_readlink(&attr, GL_PCI_DEVICES "/%s/physfn", address);
	kind = gl_pci_kind(vendor, product, class_code, is_virtual, driver);

	pthread_mutex_lock(&roster_lock);
	ret = gl_roster_found(&roster, address, kind, driver, clock_ns(CLOCK_BOOTTIME));
	pthread_mutex_unlock(&roster_lock);
	return ret == -E2BIG ? 0 : ret;
}

/* In a copy of sysfs, a removed device may leave its symlink behind. */
static bool is_device(int bus_fd, const char *name)
{
	return gl_pci_address_valid(name) && faccessat(bus_fd, name, F_OK, 0) == 0;
}

int scan_bus(int sysfs_fd)
{
	int fd = openat(sysfs_fd, GL_PCI_DEVICES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd >= 0 ? fdopendir(fd) : NULL;
	const struct dirent *entry;
	int ret = 0;

	/* A machine need not have a PCI bus. */
	if (!dir && errno != ENOENT)
		return -errno;

	while (dir && !ret && (entry = readdir(dir)))
		if (is_device(fd, entry->d_name))
			ret = consider(entry->d_name);
	if (dir)
		closedir(dir);
	if (ret)
		return ret;

	pthread_mutex_lock(&roster_lock);
	gl_roster_end_scan(&roster);
	pthread_mutex_unlock(&roster_lock);
	return 0;
}
