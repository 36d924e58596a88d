// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Devices, links and paths. States emit changes; counters do not. */
#include <gpulink/names.h>

#include "bus/private.h"
#include "cost/bandwidth.h"

#define DEFINE_CLASS(object, Name, PROPERTIES, id)                                    \
	BUS_DEFINE_PROPERTIES(object, PROPERTIES)                                     \
	static void *find_##object(const struct node *node, const char *name)         \
	{                                                                             \
		return node_find_##object(node, name);                                \
	}                                                                             \
	static const sd_bus_vtable object##_vtable[] = { SD_BUS_VTABLE_START(0),      \
							 PROPERTIES(BUS_PROPERTY)     \
								 SD_BUS_VTABLE_END }; \
	const struct object_class object##_class = {                                  \
		.prefix = BUS_ROOT "/" #object,                                       \
		.interface = BUS_NAME "." #Name,                                      \
		.vtable = object##_vtable,                                            \
		.vtable_size = ARRAY_SIZE(object##_vtable),                           \
		.find = find_##object,                                                \
		.list = list_##object##s,                                             \
		.id_offset = offsetof(struct object, id),                             \
		.snapshot = snapshot_##object,                                        \
	}

static void list_devices(const struct node *node, struct vec *objects)
{
	struct device *device;

	vec_for_each(device, &node->devices)
		vec_append(objects, device);
}

#define DEVICE_PROPERTIES(P)                                                                 \
	P(device, Id, string, CONST, device->record.id)                                      \
	P(device, Kind, string, CONST, gl_kind_name(device->record.kind))                    \
	P(device, State, string, EMITS, device_state_name(device))                           \
	P(device, Health, string, EMITS, health_name(device->health))                        \
	P(device, Model, string, EMITS, device_model(device, (char[GL_TEXT_SIZE]){}))        \
	P(device, Serial, string, EMITS, device->record.serial)                              \
	P(device, UUID, string, EMITS, device->record.uuid)                                  \
	P(device, Driver, string, EMITS, device->info.driver)                                \
	P(device, PartitionMode, string, EMITS, device->info.partition_mode)                 \
	P(device, Hive, u64, EMITS, device->info.hive)                                       \
	P(device, NUMANode, i32, EMITS, device->info.numa_node)                              \
	P(device, FabricState, string, EMITS,                                                \
	  device->info.fabric.state ? gl_fabric_state_name(device->info.fabric.state) : "")  \
	P(device, ClusterUUID, string, EMITS, device->info.fabric.cluster_uuid)              \
	P(device, Clique, u32, EMITS, device->info.fabric.clique)                            \
	P(device, Domain, string, EMITS, gpu_bandwidth(device)->domain_id)                   \
	P(device, Capacity, figure, EMITS, &gpu_bandwidth(device)->fabric.capacity)          \
	P(device, HostCapacity, figure, EMITS, &gpu_bandwidth(device)->wiring.host.capacity) \
	P(device, Counters, counters, SILENT, &device->counters)

DEFINE_CLASS(device, Device, DEVICE_PROPERTIES, record.id);

static void list_links(const struct node *node, struct vec *objects)
{
	struct link *link;

	node_for_each_link(link, node)
		vec_append(objects, link);
}

/* An idle GPU changes its PCIe speed many times a second, so speed and bandwidth are silent. */
#define LINK_PROPERTIES(P)                                                           \
	P(link, Id, string, CONST, link->id)                                         \
	P(link, Device, string, CONST, link->record.device)                          \
	P(link, Type, string, CONST, gl_link_type_name(link->record.type))           \
	P(link, State, string, EMITS, gl_link_state_name(link->state))               \
	P(link, Health, string, EMITS, link_health_name(link->health))               \
	P(link, Peer, string, EMITS, link->peer_id)                                  \
	P(link, Width, u32, EMITS, link->seen.width)                                 \
	P(link, LastDownUSec, u64, EMITS, link->record.last_down_usec)               \
	P(link, Version, string, SILENT, link_version(link, (char[GL_NAME_SIZE]){})) \
	P(link, Speed, u32, SILENT, link->seen.speed)                                \
	P(link, MaxWidth, u32, SILENT, link->seen.max_width)                         \
	P(link, MaxSpeed, u32, SILENT, link->seen.max_speed)                         \
	P(link, Bandwidth, u64, SILENT, link->seen.bandwidth)                        \
	P(link, Counters, counters, SILENT, &link->counters)

DEFINE_CLASS(link, Link, LINK_PROPERTIES, id);

static void list_paths(const struct node *node, struct vec *objects)
{
	struct path *path;

	vec_for_each(path, &node->paths)
		vec_append(objects, path);
}

#define PATH_PROPERTIES(P)                                                  \
	P(path, Id, string, CONST, path->id)                                \
	P(path, Type, string, EMITS, gl_link_type_name(path->current.type)) \
	P(path, Weight, u32, EMITS, path->current.weight)                   \
	P(path, BaselineWeight, u32, EMITS, path_baseline_weight(path))     \
	P(path, DriverWeight, u32, EMITS, path->current.driver_weight)      \
	P(path, Hops, u32, EMITS, path->current.hops)                       \
	P(path, Links, u32, EMITS, path->current.links)                     \
	P(path, Bandwidth, u64, EMITS, path->current.bandwidth)             \
	P(path, Capacity, figure, EMITS, &path_bandwidth(path)->capacity)   \
	P(path, Distance, string, SILENT, path_pcie_distance(path))

DEFINE_CLASS(path, Path, PATH_PROPERTIES, id);
