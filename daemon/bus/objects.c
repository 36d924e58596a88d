// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The properties of devices, links and paths. States emit changes; counters do not. */
#include <gpulink/names.h>

#include "bus/bus.h"

#define DEVICE_GETTER(name, signature, value) \
	BUS_GETTER(get_device_##name, struct device, device, signature, value)
#define LINK_GETTER(name, signature, value) \
	BUS_GETTER(get_link_##name, struct link, link, signature, value)
#define PATH_GETTER(name, signature, value) \
	BUS_GETTER(get_path_##name, struct path, path, signature, value)

/* sd-bus passes the member at the entry's offset. */
static int get_counters(sd_bus *bus, const char *path, const char *interface, const char *property,
			sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	const struct counters *counters = userdata;
	int ret = sd_bus_message_open_container(reply, 'a', "{st}");

	for_each_counter(counter, counters)
		if (ret >= 0)
			ret = sd_bus_message_append(reply, "{st}", gl_counter_name(counter),
						    counters->total[counter]);
	return ret < 0 ? ret : sd_bus_message_close_container(reply);
}

BUS_GETTER(get_text, char, text, "s", text)

DEVICE_GETTER(kind, "s", gl_kind_name(device->record.kind))
DEVICE_GETTER(state, "s", device_state_name(device))
DEVICE_GETTER(health, "s", health_name(device->health))
DEVICE_GETTER(model, "s", device_model(device, (char[GL_TEXT_SIZE]){}))
DEVICE_GETTER(fabric_state, "s",
	      device->info.fabric.state ? gl_fabric_state_name(device->info.fabric.state) : "")

#define DEVICE(member) offsetof(struct device, member)

static const sd_bus_vtable device_vtable[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_PROPERTY("Id", "s", get_text, DEVICE(record.id), BUS_CONSTANT),
	SD_BUS_PROPERTY("Kind", "s", get_device_kind, 0, BUS_CONSTANT),
	SD_BUS_PROPERTY("State", "s", get_device_state, 0, BUS_EMITS),
	SD_BUS_PROPERTY("Health", "s", get_device_health, 0, BUS_EMITS),
	SD_BUS_PROPERTY("Model", "s", get_device_model, 0, BUS_EMITS),
	SD_BUS_PROPERTY("Serial", "s", get_text, DEVICE(record.serial), BUS_EMITS),
	SD_BUS_PROPERTY("UUID", "s", get_text, DEVICE(record.uuid), BUS_EMITS),
	SD_BUS_PROPERTY("Driver", "s", get_text, DEVICE(info.driver), BUS_EMITS),
	SD_BUS_PROPERTY("PartitionMode", "s", get_text, DEVICE(info.partition_mode), BUS_EMITS),
	SD_BUS_PROPERTY("Hive", "t", NULL, DEVICE(info.hive), BUS_EMITS),
	SD_BUS_PROPERTY("NUMANode", "i", NULL, DEVICE(info.numa_node), BUS_EMITS),
	SD_BUS_PROPERTY("FabricState", "s", get_device_fabric_state, 0, BUS_EMITS),
	SD_BUS_PROPERTY("ClusterUUID", "s", get_text, DEVICE(info.fabric.cluster_uuid), BUS_EMITS),
	SD_BUS_PROPERTY("Clique", "u", NULL, DEVICE(info.fabric.clique), BUS_EMITS),
	SD_BUS_PROPERTY("Domain", "s", get_text, DEVICE(bandwidth.domain_id), BUS_EMITS),
	SD_BUS_PROPERTY("Capacity", "a{st}", bus_get_figure, DEVICE(bandwidth.fabric.capacity),
			BUS_EMITS),
	SD_BUS_PROPERTY("HostCapacity", "a{st}", bus_get_figure,
			DEVICE(bandwidth.wiring.host.capacity), BUS_EMITS),
	SD_BUS_PROPERTY("Counters", "a{st}", get_counters, DEVICE(counters), 0),
	SD_BUS_VTABLE_END,
};

static void snap_device(const void *object, struct snapshot *snapshot)
{
	const struct device *device = object;
	const struct gl_device_info *info = &device->info;
	char model[GL_TEXT_SIZE];

	snapshot_add_text(snapshot, device_state_name(device));
	snapshot_add_number(snapshot, device->health);
	snapshot_add_text(snapshot, device_model(device, model));
	snapshot_add_text(snapshot, device->record.serial);
	snapshot_add_text(snapshot, device->record.uuid);
	snapshot_add_text(snapshot, info->driver);
	snapshot_add_text(snapshot, info->partition_mode);
	snapshot_add_number(snapshot, info->hive);
	snapshot_add_number(snapshot, info->numa_node);
	snapshot_add_number(snapshot, info->fabric.state);
	snapshot_add_text(snapshot, info->fabric.cluster_uuid);
	snapshot_add_number(snapshot, info->fabric.clique);
	snapshot_add_text(snapshot, device->bandwidth.domain_id);
	snapshot_add(snapshot, &device->bandwidth.fabric.capacity, sizeof(struct figure));
	snapshot_add(snapshot, &device->bandwidth.wiring.host.capacity, sizeof(struct figure));
}

static void *find_device(const struct node *node, const char *id)
{
	return node_find_device(node, id);
}

static void list_devices(const struct node *node, struct vec *objects)
{
	struct device *device;

	vec_for_each(device, &node->devices)
		vec_append(objects, device);
}

static const char *device_id(const void *device)
{
	return ((const struct device *)device)->record.id;
}

const struct object_class device_class = {
	.prefix = BUS_ROOT "/device",
	.interface = BUS_NAME ".Device",
	.vtable = device_vtable,
	.find = find_device,
	.list = list_devices,
	.id = device_id,
	.snap = snap_device,
};

LINK_GETTER(type, "s", gl_link_type_name(link->record.type))
LINK_GETTER(state, "s", gl_link_state_name(link->state))
LINK_GETTER(health, "s", link_health_name(link->health))
LINK_GETTER(version, "s", link_version(link, (char[GL_NAME_SIZE]){}))

#define LINK(member) offsetof(struct link, member)

/* An idle GPU changes its PCIe speed many times a second, so speed and bandwidth are silent. */
static const sd_bus_vtable link_vtable[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_PROPERTY("Id", "s", get_text, LINK(id), BUS_CONSTANT),
	SD_BUS_PROPERTY("Device", "s", get_text, LINK(record.device), BUS_CONSTANT),
	SD_BUS_PROPERTY("Type", "s", get_link_type, 0, BUS_CONSTANT),
	SD_BUS_PROPERTY("State", "s", get_link_state, 0, BUS_EMITS),
	SD_BUS_PROPERTY("Health", "s", get_link_health, 0, BUS_EMITS),
	SD_BUS_PROPERTY("Peer", "s", get_text, LINK(peer_id), BUS_EMITS),
	SD_BUS_PROPERTY("Width", "u", NULL, LINK(seen.width), BUS_EMITS),
	SD_BUS_PROPERTY("LastDownUSec", "t", NULL, LINK(record.last_down_usec), BUS_EMITS),
	SD_BUS_PROPERTY("Version", "s", get_link_version, 0, 0),
	SD_BUS_PROPERTY("Speed", "u", NULL, LINK(seen.speed), 0),
	SD_BUS_PROPERTY("MaxWidth", "u", NULL, LINK(seen.max_width), 0),
	SD_BUS_PROPERTY("MaxSpeed", "u", NULL, LINK(seen.max_speed), 0),
	SD_BUS_PROPERTY("Bandwidth", "t", NULL, LINK(seen.bandwidth), 0),
	SD_BUS_PROPERTY("Counters", "a{st}", get_counters, LINK(counters), 0),
	SD_BUS_VTABLE_END,
};

static void snap_link(const void *object, struct snapshot *snapshot)
{
	const struct link *link = object;

	snapshot_add_number(snapshot, link->state);
	snapshot_add_number(snapshot, link->health);
	snapshot_add_text(snapshot, link->peer_id);
	snapshot_add_number(snapshot, link->seen.width);
	snapshot_add_number(snapshot, link->record.last_down_usec);
}

static void *find_link(const struct node *node, const char *id)
{
	return node_find_link(node, id);
}

static void list_links(const struct node *node, struct vec *objects)
{
	struct link *link;

	node_for_each_link(link, node)
		vec_append(objects, link);
}

static const char *link_id(const void *link)
{
	return ((const struct link *)link)->id;
}

const struct object_class link_class = {
	.prefix = BUS_ROOT "/link",
	.interface = BUS_NAME ".Link",
	.vtable = link_vtable,
	.find = find_link,
	.list = list_links,
	.id = link_id,
	.snap = snap_link,
};

PATH_GETTER(type, "s", gl_link_type_name(path->current.type))
PATH_GETTER(baseline_weight, "u", path_baseline_weight(path))

PATH_GETTER(distance, "s", path_pcie_distance(path))

#define PATH(member) offsetof(struct path, member)

static const sd_bus_vtable path_vtable[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_PROPERTY("Id", "s", get_text, PATH(id), BUS_CONSTANT),
	SD_BUS_PROPERTY("Type", "s", get_path_type, 0, BUS_EMITS),
	SD_BUS_PROPERTY("Weight", "u", NULL, PATH(current.weight), BUS_EMITS),
	SD_BUS_PROPERTY("BaselineWeight", "u", get_path_baseline_weight, 0, BUS_EMITS),
	SD_BUS_PROPERTY("DriverWeight", "u", NULL, PATH(current.driver_weight), BUS_EMITS),
	SD_BUS_PROPERTY("Hops", "u", NULL, PATH(current.hops), BUS_EMITS),
	SD_BUS_PROPERTY("Links", "u", NULL, PATH(current.links), BUS_EMITS),
	SD_BUS_PROPERTY("Bandwidth", "t", NULL, PATH(current.bandwidth), BUS_EMITS),
	SD_BUS_PROPERTY("Capacity", "a{st}", bus_get_figure, PATH(bandwidth.capacity), BUS_EMITS),
	SD_BUS_PROPERTY("Distance", "s", get_path_distance, 0, 0),
	SD_BUS_VTABLE_END,
};

static void snap_path(const void *object, struct snapshot *snapshot)
{
	const struct path *path = object;
	const struct gl_path *current = &path->current;

	snapshot_add_number(snapshot, current->type);
	snapshot_add_number(snapshot, current->weight);
	snapshot_add_number(snapshot, path_baseline_weight(path));
	snapshot_add_number(snapshot, current->driver_weight);
	snapshot_add_number(snapshot, current->hops);
	snapshot_add_number(snapshot, current->links);
	snapshot_add_number(snapshot, current->bandwidth);
	snapshot_add(snapshot, &path->bandwidth.capacity, sizeof(struct figure));
}

static void *find_path(const struct node *node, const char *id)
{
	return node_find_path(node, id);
}

static void list_paths(const struct node *node, struct vec *objects)
{
	struct path *path;

	vec_for_each(path, &node->paths)
		vec_append(objects, path);
}

static const char *path_id(const void *path)
{
	return ((const struct path *)path)->id;
}

const struct object_class path_class = {
	.prefix = BUS_ROOT "/path",
	.interface = BUS_NAME ".Path",
	.vtable = path_vtable,
	.find = find_path,
	.list = list_paths,
	.id = path_id,
	.snap = snap_path,
};
