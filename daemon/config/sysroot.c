// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Devices and drivers are found by symlinks, so a copy without them looks like an empty machine. */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include <gpulink/names.h>

#include "config/settings.h"
#include "config/sysroot.h"
#include "portable/sysfs/pci.h"

#define MAX_OPEN_DIRECTORIES 16
#define ADVICE "Copy the capture with tar, cp -a or rsync -a, which keep symlinks and names"

/* The pattern avoids the colon, which Windows replaces in file names. */
static int is_pci_attribute(const char *path, const struct stat *st, int type, struct FTW *at)
{
	return fnmatch("*/pci[0-9a-f][0-9a-f][0-9a-f][0-9a-f]*/vendor", path, 0) == 0;
}

static bool has_pci_devices(const char *sysroot)
{
	_cleanup_(freep) char *devices = format_string("%s/sys/devices", sysroot);

	return nftw(devices, is_pci_attribute, MAX_OPEN_DIRECTORIES, FTW_PHYS) > 0;
}

static void closedirp(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

char *sysroot_check(const char *sysroot)
{
	_cleanup_(freep) char *sysfs = format_string("%s/sys/", sysroot);
	_cleanup_(freep) char *bus = format_string("%s" GL_PCI_DEVICES, sysfs);
	_cleanup_(closedirp) DIR *dir = opendir(bus);
	const struct dirent *entry;
	char address[GL_ID_SIZE];
	bool linked = false;
	struct stat st;

	if (access(sysfs, X_OK) < 0)
		return format_string("%s: %s", sysfs, strerror(errno));
	while (dir && (entry = readdir(dir))) {
		if (!pci_address_normalize(entry->d_name, address) ||
		    fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (!S_ISLNK(st.st_mode))
			return format_string("%s/%s is a %s in place of a symlink. " ADVICE, bus,
					     entry->d_name,
					     S_ISDIR(st.st_mode) ? "directory" : "file");
		linked |= faccessat(dirfd(dir), entry->d_name, F_OK, 0) == 0;
	}
	if (!linked && has_pci_devices(sysroot))
		return format_string("%s has no symlink to the PCI devices in %sdevices. " ADVICE,
				     bus, sysfs);
	return NULL;
}

bool machine_read_line(const char *sysroot, const char *name, char line[GL_TEXT_SIZE])
{
	_cleanup_(freep) char *path = format_string("%s/%s", sysroot ?: "", name);
	FILE *file = fopen(path, "re");
	bool found = file && fgets(line, GL_TEXT_SIZE, file);

	if (file)
		fclose(file);
	if (!found)
		return false;
	line[strcspn(line, "\n")] = '\0';
	gl_make_printable(line);
	return line[0];
}

char *machine_module_file(const char *driver, const char *attribute)
{
	char *name = format_string("sys/module/%s/%s", driver, attribute);

	/* The driver vfio-pci is in the module vfio_pci. */
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

bool machine_read_module(const char *sysroot, const char *driver, const char *attribute,
			 char line[GL_TEXT_SIZE])
{
	_cleanup_(freep) char *name = machine_module_file(driver, attribute);

	return driver[0] && machine_read_line(sysroot, name, line);
}
