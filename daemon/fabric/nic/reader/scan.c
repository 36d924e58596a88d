// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the RDMA devices, and the interfaces that the administrator has named.
 * Whether a NIC is excluded is decided from names and symlinks alone.
 */
#include <ctype.h>
#include <err.h>
#include <fnmatch.h>
#include <strings.h>

#include <gpulink/host.h>
#include <gpulink/names.h>

#include "base/clock.h"
#include "fabric/nic/reader/nic.h"
#include "portable/sysfs/pci.h"
#include "probe/probe.h"

#define VENDOR_MELLANOX 0x15b3
#define CLASS_ETHERNET 0x0200
#define CLASS_INFINIBAND 0x0207
#define UNREAD (GPULINK_REPORT_FLAGS_EXCLUDED | GPULINK_REPORT_FLAGS_AUXILIARY)

/* A member of the class of RDMA devices or of interfaces. */
struct member {
	char name[NIC_NAME_SIZE];
	char address[GL_ID_SIZE]; /* empty for a software device */
	bool borrowed;		  /* a host's virtual function or subfunction */
	bool taken;		  /* it is part of a NIC that has been found */
};

struct members {
	const char *class;
	struct member *items;
	unsigned int count, room;
};

#define for_each_member(member, members) \
	for (unsigned int _m = 0; _m < (members)->count && ((member) = &(members)->items[_m]); _m++)

/* Only one thread scans. */
static struct gl_attr attr;

static bool matches(char *const *patterns, const char *name)
{
	for (; patterns && *patterns && name[0]; patterns++)
		if (fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

/* The PCI function is the last in the member's path, though not always its parent. */
static void find_address(const char *class, struct member *member)
{
	char *rest = attr.data, *part;

	if (gl_attr_readlink(&attr, "%s/%s", class, member->name) &&
	    gl_attr_readlink(&attr, "%s/%s/device", class, member->name))
		return;
	member->borrowed = strstr(attr.data, ".sf.");
	while ((part = strsep(&rest, "/")))
		if (gl_pci_address_valid(part))
			gl_set_string(member->address, part);
	if (member->address[0] &&
	    !gl_attr_readlink(&attr, GL_PCI_DEVICES "/%s/physfn", member->address))
		member->borrowed = true;
}

static int add_member(const char *name, void *userdata)
{
	struct members *members = userdata;
	struct member *items;

	/* The bonding driver has a file among the interfaces. */
	if (strlen(name) >= NIC_NAME_SIZE || gl_streq(name, "bonding_masters"))
		return 0;
	items = gl_array_grow(members->items, members->count, &members->room, sizeof(*items));
	if (!items)
		return -ENOMEM;
	members->items = items;
	gl_set_string(items[members->count].name, name);
	find_address(members->class, &items[members->count++]);
	return 0;
}

static int compare_members(const void *a, const void *b)
{
	return strverscmp(((const struct member *)a)->name, ((const struct member *)b)->name);
}

static int list_members(struct members *members)
{
	int ret = sysfs_list(members->class, add_member, members);

	if (members->count)
		qsort(members->items, members->count, sizeof(*members->items), compare_members);
	return ret;
}

static bool same_function(const struct member *a, const struct member *b)
{
	return a == b || (a->address[0] && gl_streq(a->address, b->address) && !b->borrowed);
}

static void apply_lists(struct nic *nic, const char *name)
{
	if (matches(probe_options.excluded, name))
		nic->flags |= GPULINK_REPORT_FLAGS_EXCLUDED;
	if (matches(probe_options.fabric, name))
		nic->flags |= GPULINK_REPORT_FLAGS_NAMED;
}

static bool is_named(const struct member *interface)
{
	return matches(probe_options.fabric, interface->name) ||
	       matches(probe_options.fabric, interface->address);
}

static void take_members(struct nic *nic, const struct member *first, struct members *members)
{
	struct member *member;

	for_each_member(member, members) {
		if (same_function(first, member)) {
			member->taken = true;
			apply_lists(nic, member->name);
		}
	}
}

static void begin_nic(struct nic *nic, const struct member *member)
{
	*nic = (struct nic){};
	gl_set_string(nic->name, member->name);
	gl_set_string(nic->id, member->address[0] ? member->address : member->name);
	for (char *c = nic->id; *c && !member->address[0]; c++)
		*c = (char)(isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '_');
	apply_lists(nic, member->address);
}

/* Several interfaces on one function are its ports, which count from 0. */
static u32 port_number(const struct member *interface)
{
	int ret = gl_attr_read(&attr, NET_CLASS "/%s/dev_port", interface->name);
	struct gl_text text = gl_attr_text(&attr);
	u64 number;

	return !ret && gl_text_number(&text, 10, &number) && number < U16_MAX ? number + 1 : 1;
}

static struct nic_port *find_port(struct nic *nic, u32 number)
{
	for (unsigned int i = 0; i < nic->n_ports; i++)
		if (nic->ports[i].number == number)
			return &nic->ports[i];
	return NULL;
}

static int count_port(const char *name, void *count)
{
	++*(unsigned int *)count;
	return 0;
}

static void read_interface_name(struct nic_port *port, int error)
{
	attr.data[strcspn(attr.data, "\n")] = '\0';
	if (!error && !strchr(attr.data, '/'))
		gl_set_string(port->interface, attr.data);
}

static void find_rdma_ports(struct nic *nic, const struct member *device,
			    struct members *interfaces)
{
	char path[sizeof(attr.path)];
	struct member *interface;

	snprintf(path, sizeof(path), RDMA_CLASS "/%s/ports", nic->name);
	sysfs_list(path, count_port, &nic->n_ports);
	/* An embedded switch has a port for each virtual function, after that with the cable. */
	if (nic->n_ports > NIC_MAX_PORTS)
		nic->n_ports = 1;

	for (unsigned int i = 0; i < nic->n_ports; i++) {
		struct nic_port *port = &nic->ports[i];

		port->number = i + 1;
		if (!device->address[0])
			read_interface_name(
				port, gl_attr_read(&attr, RDMA_CLASS "/%s/parent", nic->name));
		if (!port->interface[0])
			read_interface_name(
				port, gl_attr_read(&attr, "%s/%u/gid_attrs/ndevs/0", path, i + 1));
		for_each_member(interface, interfaces) {
			if (!port->interface[0] && same_function(device, interface) &&
			    port_number(interface) == port->number)
				gl_set_string(port->interface, interface->name);
			interface->taken |= gl_streq(interface->name, port->interface);
		}
		apply_lists(nic, port->interface);
	}
}

static void find_ethernet_ports(struct nic *nic, const struct member *first,
				const struct members *interfaces)
{
	const struct member *interface;

	for_each_member(interface, interfaces) {
		u32 number;

		if (!same_function(first, interface) || nic->n_ports == NIC_MAX_PORTS ||
		    !is_named(interface))
			continue;
		number = port_number(interface);
		if (find_port(nic, number))
			continue;
		nic->ports[nic->n_ports].number = number;
		gl_set_string(nic->ports[nic->n_ports].interface, interface->name);
		nic->n_ports++;
	}
}

/* Those that mlx4 and mlx5 take for virtual functions. A guest has no other way to tell. */
static bool is_virtual_function(u64 vendor, u64 product)
{
	static const u16 products[] = { 0x1002, 0x1004, 0x1012, 0x1014, 0x1016,
					0x1018, 0x101a, 0x101c, 0x101e, 0xa2d3 };

	for (size_t i = 0; i < ARRAY_SIZE(products); i++)
		if (vendor == VENDOR_MELLANOX && product == products[i])
			return true;
	return false;
}

/* Returns the flags that it had, or -ENOENT if it is new. */
static s64 flags_so_far(const struct nic *nic)
{
	const struct gl_sampler *sampler;
	s64 flags = -ENOENT;

	pthread_mutex_lock(&roster_lock);
	gl_for_each_sampler(sampler, &roster)
		if (sampler->reader == &gl_rdma_reader && gl_streq(sampler->device, nic->id))
			flags = ((const struct nic_state *)sampler->state)->found.flags;
	pthread_mutex_unlock(&roster_lock);
	return flags;
}

/*
 * The NVSwitches of an HGX B200 or B300 are managed through a ConnectX-7 that only its vital
 * product data tells from others. That is slow to read and only root may, so udev passes it on.
 */
static bool manages_switch(const struct nic *nic)
{
	static const char mark[] = "SW_MNG";
	s64 flags = flags_so_far(nic);

	if (nic_services() && nic_services()->manages_switch(nic->id))
		return true;
	if (flags >= 0)
		return flags & GPULINK_REPORT_FLAGS_AUXILIARY;
	return !gl_attr_read_device(&attr, nic->id, "vpd") &&
	       memmem(attr.data, attr.len, mark, strlen(mark));
}

/* Returns its kind: an accelerator may have ports of its own. */
static u32 identify(struct nic *nic)
{
	u64 vendor = 0, product = 0, class_code = 0;

	if (!gl_pci_address_valid(nic->id) || nic->flags & UNREAD)
		return GPULINK_KIND_NIC;
	gl_attr_number(&attr, nic->id, "vendor", 16, &vendor);
	gl_attr_number(&attr, nic->id, "device", 16, &product);
	gl_attr_number(&attr, nic->id, "class", 16, &class_code);
	if (is_virtual_function(vendor, product))
		nic->flags |= GPULINK_REPORT_FLAGS_VIRTUAL;
	else if (vendor == VENDOR_MELLANOX && class_code >> 8 == CLASS_INFINIBAND &&
		 manages_switch(nic))
		nic->flags |= GPULINK_REPORT_FLAGS_AUXILIARY;
	return scan_kind(nic->id, (char[GL_ID_SIZE]){}) ?: GPULINK_KIND_NIC;
}

static int enlist(const struct gl_reader *reader, struct nic *nic, u32 kind)
{
	u64 now_ns = clock_ns(CLOCK_BOOTTIME);
	struct gl_sampler *sampler;
	int ret;

	if (nic->flags & UNREAD)
		nic->n_ports = 0;
	pthread_mutex_lock(&roster_lock);
	ret = gl_roster_add(&roster, reader, nic->id, kind, now_ns, &sampler);
	if (!ret && reader != &gl_pcie_reader)
		((struct nic_state *)sampler->state)->found = *nic;
	if (!ret && kind == GPULINK_KIND_NIC && gl_pci_address_valid(nic->id) &&
	    !(nic->flags & UNREAD))
		ret = gl_roster_add(&roster, &gl_pcie_reader, nic->id, kind, now_ns, &sampler);
	pthread_mutex_unlock(&roster_lock);
	return ret == -E2BIG ? 0 : ret;
}

static int find_nics(struct members *devices, struct members *interfaces)
{
	struct member *member;
	struct nic nic;
	int ret = 0;
	u32 kind;

	for_each_member(member, devices) {
		if (ret || member->taken || member->borrowed)
			continue;
		begin_nic(&nic, member);
		take_members(&nic, member, devices);
		take_members(&nic, member, interfaces);
		kind = identify(&nic);
		if (!(nic.flags & UNREAD))
			find_rdma_ports(&nic, member, interfaces);
		ret = enlist(&gl_rdma_reader, &nic, kind);
	}
	for_each_member(member, interfaces) {
		if (ret || member->taken || member->borrowed || !is_named(member))
			continue;
		begin_nic(&nic, member);
		take_members(&nic, member, interfaces);
		kind = identify(&nic);
		if (!(nic.flags & UNREAD))
			find_ethernet_ports(&nic, member, interfaces);
		ret = enlist(&gl_ethernet_reader, &nic, kind);
	}
	return ret;
}

static bool has_member_at(const struct members *members, const char *address)
{
	const struct member *member;

	for_each_member(member, members)
		if (member->taken && gl_streq(member->address, address))
			return true;
	return false;
}

/* A NIC whose driver has let go of it is still on the bus, and not lost. */
static int keep_nic(const char *address, const struct members *devices,
		    const struct members *interfaces)
{
	struct nic nic = {};

	gl_set_string(nic.id, address);
	if (has_member_at(devices, address) || has_member_at(interfaces, address) ||
	    matches(probe_options.excluded, address) ||
	    gl_attr_read_device(&attr, address, "vendor") == -ENOENT)
		return 0;
	return enlist(&gl_pcie_reader, &nic, GPULINK_KIND_NIC);
}

static int keep_nics(const struct members *devices, const struct members *interfaces)
{
	static char addresses[GL_MAX_SAMPLERS][GL_ID_SIZE];
	const struct gl_sampler *sampler;
	unsigned int count = 0;
	int ret = 0;

	pthread_mutex_lock(&roster_lock);
	gl_for_each_sampler(sampler, &roster)
		if (sampler->reader == &gl_pcie_reader && sampler->kind == GPULINK_KIND_NIC)
			gl_copy_string(addresses[count++], GL_ID_SIZE, sampler->device);
	pthread_mutex_unlock(&roster_lock);

	while (count && !ret)
		ret = keep_nic(addresses[--count], devices, interfaces);
	for (char **known = probe_options.known; known && *known && !ret; known++)
		ret = keep_nic(*known, devices, interfaces);
	return ret;
}

struct found {
	const struct members *devices, *interfaces;
};

static bool has_rdma_twin(const struct members *devices, u64 vendor, u64 product)
{
	const struct member *member;
	u64 other_vendor, other_product;

	for_each_member(member, devices)
		if (member->address[0] && !matches(probe_options.excluded, member->name) &&
		    !gl_attr_number(&attr, member->address, "vendor", 16, &other_vendor) &&
		    !gl_attr_number(&attr, member->address, "device", 16, &other_product) &&
		    other_vendor == vendor && other_product == product)
			return true;
	return false;
}

/* A function that would have an RDMA device, if its driver had loaded and no guest had it. */
static int keep_if_rdma_is_missing(const char *address, void *userdata)
{
	u64 vendor = 0, product = 0, class_code = 0;
	const struct found *found = userdata;
	char driver[GL_ID_SIZE];

	if (!gl_pci_address_valid(address) || has_member_at(found->devices, address) ||
	    gl_attr_number(&attr, address, "class", 16, &class_code) ||
	    (class_code >> 8 != CLASS_INFINIBAND && class_code >> 8 != CLASS_ETHERNET) ||
	    !gl_attr_readlink(&attr, GL_PCI_DEVICES "/%s/physfn", address))
		return 0;
	gl_pci_driver(&attr, address, driver);
	gl_attr_number(&attr, address, "vendor", 16, &vendor);
	gl_attr_number(&attr, address, "device", 16, &product);

	/* An Ethernet NIC that has its driver may do without RDMA. */
	if (class_code >> 8 == CLASS_ETHERNET &&
	    ((driver[0] && !gl_pci_is_passthrough_driver(driver)) ||
	     (vendor != VENDOR_MELLANOX && !has_rdma_twin(found->devices, vendor, product))))
		return 0;
	if (nic_services() && nic_services()->manages_switch(address))
		return 0;
	return keep_nic(address, found->devices, found->interfaces);
}

static bool names_member(const char *pattern, const struct members *members)
{
	const struct member *member;

	for_each_member(member, members)
		if (fnmatch(pattern, member->name, 0) == 0)
			return true;
	return false;
}

static void warn_of_misses(const char *setting, char *const *patterns,
			   const struct members *devices, const struct members *interfaces)
{
	for (; patterns && *patterns; patterns++)
		if (!gl_pci_address_valid(*patterns) && strncasecmp(*patterns, "GPU-", 4) != 0 &&
		    !names_member(*patterns, devices) && !names_member(*patterns, interfaces))
			warnx("%s=%s names no interface and no RDMA device yet.", setting,
			      *patterns);
}

int nic_scan(void)
{
	struct members devices = { .class = RDMA_CLASS }, interfaces = { .class = NET_CLASS };
	int ret = list_members(&devices) ?: list_members(&interfaces);

	if (!ret && !roster.scanned) {
		warn_of_misses("Exclude", probe_options.excluded, &devices, &interfaces);
		warn_of_misses("Fabric", probe_options.fabric, &devices, &interfaces);
	}
	ret = ret ?: find_nics(&devices, &interfaces);
	ret = ret ?: keep_nics(&devices, &interfaces);
	ret = ret   ?:
		      sysfs_list(GL_PCI_DEVICES, keep_if_rdma_is_missing,
				 &(struct found){ &devices, &interfaces });
	gl_host_free(devices.items);
	gl_host_free(interfaces.items);
	return ret;
}

const struct fabric_readers nic_readers = {
	.readers = (const struct gl_reader *const[]){ &gl_rdma_reader, &gl_ethernet_reader, NULL },
};
