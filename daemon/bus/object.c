// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/names.h>

#include "bus/object.h"
#include "cost/bandwidth.h"

#define FNV_OFFSET 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

char *bus_object_path(const struct object_class *class, const char *id)
{
	char *path = NULL;

	sd_bus_path_encode(class->prefix, id, &path);
	return must(path);
}

int bus_append_counters(sd_bus_message *message, const struct counters *counters)
{
	int ret = sd_bus_message_open_container(message, 'a', "{st}");

	for_each_counter(counter, counters)
		if (ret >= 0)
			ret = sd_bus_message_append(message, "{st}", gl_counter_name(counter),
						    counters->total[counter]);
	return ret < 0 ? ret : sd_bus_message_close_container(message);
}

int bus_append_figure(sd_bus_message *message, const struct figure *figure)
{
	int ret = sd_bus_message_open_container(message, 'a', "{st}");

	for_each_rate(rate)
		for_each_when(when)
			if (ret >= 0 && figure_has(figure, rate))
				ret = sd_bus_message_append(message, "{st}", figure_key(when, rate),
							    figure->bytes[when][rate]);
	return ret < 0 ? ret : sd_bus_message_close_container(message);
}

int bus_append_device_ids(sd_bus_message *message, const struct vec *devices)
{
	int ret = sd_bus_message_open_container(message, 'a', "s");
	const struct device *device;

	vec_for_each(device, devices)
		if (ret >= 0)
			ret = bus_append_string(message, device->record.id);
	return ret < 0 ? ret : sd_bus_message_close_container(message);
}

static int append_domain(sd_bus_message *message, const struct node *node,
			 const struct device *head)
{
	const struct domain *domain = &gpu_bandwidth(head)->domain;
	int ret = sd_bus_message_open_container(message, 'r', BUS_DOMAIN);

	if (ret >= 0)
		ret = sd_bus_message_append(message, "ss", head->record.id,
					    gl_link_type_name(domain->type));
	for_each_when(when) {
		_cleanup_(vec_release) struct vec members = {};
		struct device *device;

		vec_for_each(device, &node->devices)
			if (device_in_domain(device, head, when))
				vec_append(&members, device);
		if (ret >= 0)
			ret = bus_append_device_ids(message, &members);
	}
	if (ret >= 0)
		ret = bus_append_figure(message, &domain->bisection);
	if (ret >= 0)
		ret = sd_bus_message_append(message, "tt", domain->allreduce[NOW],
					    domain->allreduce[AT_BASELINE]);
	return ret < 0 ? ret : sd_bus_message_close_container(message);
}

int bus_append_domains(sd_bus_message *message, const struct node *node)
{
	int ret = sd_bus_message_open_container(message, 'a', "(" BUS_DOMAIN ")");
	const struct device *device;

	vec_for_each(device, &node->devices)
		if (ret >= 0 && device_heads_domain(device))
			ret = append_domain(message, node, device);
	return ret < 0 ? ret : sd_bus_message_close_container(message);
}

static int append_detail(sd_bus_message *message, const struct detail *detail)
{
	switch (detail->type) {
	case DETAIL_TEXT:
		return sd_bus_message_append(message, "{sv}", detail->key, "s", detail->text);
	case DETAIL_FLAG:
		return sd_bus_message_append(message, "{sv}", detail->key, "b",
					     (int)detail->number);
	case DETAIL_U32:
		return sd_bus_message_append(message, "{sv}", detail->key, "u",
					     (u32)detail->number);
	default:
		return sd_bus_message_append(message, "{sv}", detail->key, "t", detail->number);
	}
}

int bus_append_event(sd_bus_message *message, const struct event *event)
{
	int ret = sd_bus_message_append(message, "sssstt", event_kind_name(event), event->subject,
					severity_name(event->kind), event->message, event->sequence,
					event->usec);
	const struct detail *detail;

	if (ret >= 0)
		ret = sd_bus_message_open_container(message, 'a', "{sv}");
	vec_for_each(detail, &event->details)
		if (ret >= 0)
			ret = append_detail(message, detail);
	return ret < 0 ? ret : sd_bus_message_close_container(message);
}

static u64 hash_bytes(u64 hash, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const u8 *)bytes)[i]) * FNV_PRIME;
	return hash;
}

u64 bus_hash_string(const char *string)
{
	return hash_bytes(FNV_OFFSET, string, strlen(string));
}

u64 bus_hash_figure(const struct figure *figure)
{
	return hash_bytes(FNV_OFFSET, figure, sizeof(*figure));
}

u64 bus_hash_domains(const struct node *node)
{
	const struct device *device;
	u64 hash = FNV_OFFSET;

	vec_for_each(device, &node->devices) {
		const struct gpu_bandwidth *gpu = gpu_bandwidth(device);

		if (!gpu->domain_id[0])
			continue;
		hash = hash_bytes(hash, device->record.id, strlen(device->record.id) + 1);
		hash = hash_bytes(hash, gpu->domain_id, strlen(gpu->domain_id) + 1);
		hash = hash_bytes(hash, &gpu->in_largest_part, sizeof(gpu->in_largest_part));
		if (!device_heads_domain(device))
			continue;
		hash = hash_bytes(hash, &gpu->domain.bisection, sizeof(struct figure));
		hash = hash_bytes(hash, gpu->domain.allreduce, sizeof(gpu->domain.allreduce));
	}
	return hash;
}

void bus_compare(u64 *stored, u64 hash, const char *name, struct vec *changed)
{
	if (*stored != hash)
		vec_append(changed, (void *)name);
	*stored = hash;
}
