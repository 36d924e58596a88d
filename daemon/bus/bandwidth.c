// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The figures of bandwidth as properties, and Place(). */
#include <gpulink/names.h>

#include "bus/bus.h"
#include "cost/place.h"

#define ERROR_NOT_ENOUGH_DEVICES BUS_NAME ".Error.NotEnoughDevices"

static int append_figure(sd_bus_message *reply, const struct figure *figure)
{
	int ret = sd_bus_message_open_container(reply, 'a', "{st}");

	for_each_rate(rate)
		for_each_when(when)
			if (ret >= 0 && figure_has(figure, rate))
				ret = sd_bus_message_append(reply, "{st}", figure_key(when, rate),
							    figure->bytes[when][rate]);
	return ret < 0 ? ret : sd_bus_message_close_container(reply);
}

int bus_get_figure(sd_bus *bus, const char *path, const char *interface, const char *property,
		   sd_bus_message *reply, void *figure, sd_bus_error *error)
{
	return append_figure(reply, figure);
}

static int append_members(sd_bus_message *reply, const struct node *node, const struct device *head,
			  enum when when)
{
	int ret = sd_bus_message_open_container(reply, 'a', "s");
	const struct device *device;

	vec_for_each(device, &node->devices)
		if (ret >= 0 && device_in_domain(device, head, when))
			ret = sd_bus_message_append(reply, "s", device->record.id);
	return ret < 0 ? ret : sd_bus_message_close_container(reply);
}

static int append_domain(sd_bus_message *reply, const struct node *node, const struct device *head)
{
	const struct domain *domain = &head->bandwidth.domain;
	int ret = sd_bus_message_open_container(reply, 'r', BUS_DOMAIN);

	if (ret >= 0)
		ret = sd_bus_message_append(reply, "ss", head->record.id,
					    gl_link_type_name(domain->type));
	for_each_when(when)
		if (ret >= 0)
			ret = append_members(reply, node, head, when);
	if (ret >= 0)
		ret = append_figure(reply, &domain->bisection);
	if (ret >= 0)
		ret = sd_bus_message_append(reply, "tt", domain->allreduce[NOW],
					    domain->allreduce[AT_BASELINE]);
	return ret < 0 ? ret : sd_bus_message_close_container(reply);
}

int bus_get_domains(sd_bus *bus, const char *path, const char *interface, const char *property,
		    sd_bus_message *reply, void *manager, sd_bus_error *error)
{
	const struct node *node = &((const struct manager *)manager)->node;
	int ret = sd_bus_message_open_container(reply, 'a', "(" BUS_DOMAIN ")");
	const struct device *device;

	vec_for_each(device, &node->devices)
		if (ret >= 0 && device_heads_domain(device))
			ret = append_domain(reply, node, device);
	return ret < 0 ? ret : sd_bus_message_close_container(reply);
}

void bus_snap_domains(const struct node *node, struct snapshot *snapshot)
{
	const struct device *device;

	snapshot_add(snapshot, NULL, 0);
	vec_for_each(device, &node->devices) {
		const struct gpu_bandwidth *gpu = &device->bandwidth;

		if (!gpu->domain_id[0])
			continue;
		snapshot_extend(snapshot, device->record.id, strlen(device->record.id) + 1);
		snapshot_extend(snapshot, gpu->domain_id, strlen(gpu->domain_id) + 1);
		snapshot_extend(snapshot, &gpu->in_largest_part, sizeof(gpu->in_largest_part));
		if (!device_heads_domain(device))
			continue;
		snapshot_extend(snapshot, &gpu->domain.bisection, sizeof(struct figure));
		snapshot_extend(snapshot, gpu->domain.allreduce, sizeof(gpu->domain.allreduce));
	}
}

static bool vec_has(const struct vec *vec, const void *wanted)
{
	const void *item;

	vec_for_each(item, vec)
		if (item == wanted)
			return true;
	return false;
}

static int read_gpus(sd_bus_message *call, const struct node *node, struct vec *gpus,
		     sd_bus_error *error)
{
	int ret = sd_bus_message_enter_container(call, 'a', "s");

	for (unsigned int n = 0; ret >= 0 && !sd_bus_message_at_end(call, false); n++) {
		char subject[SUBJECT_SIZE];
		struct device *device;

		if (n == GL_MAX_DEVICES)
			return sd_bus_error_setf(error, SD_BUS_ERROR_INVALID_ARGS,
						 "At most %u GPUs can be named.", GL_MAX_DEVICES);
		ret = bus_read_subject(call, node, subject, error);
		if (ret < 0)
			return ret;
		device = node_find_device(node, subject);
		if (!device || device->record.kind != GPULINK_KIND_GPU)
			return sd_bus_error_setf(error, SD_BUS_ERROR_INVALID_ARGS,
						 "'%s' is not a GPU.", subject);
		vec_append(gpus, device);
	}
	return ret;
}

static int too_few(sd_bus_error *error, u32 count, u32 usable, const struct device *unusable)
{
	_cleanup_(freep) char *why = unusable ? format_string(" (%s is %s)", unusable->record.id,
							      device_state_name(unusable)) :
						NULL;

	return sd_bus_error_setf(error, ERROR_NOT_ENOUGH_DEVICES,
				 "Too few GPUs: %u asked for, %u to choose from%s.", count, usable,
				 why ?: "");
}

int bus_method_place(sd_bus_message *call, void *manager, sd_bus_error *error)
{
	const struct node *node = &((const struct manager *)manager)->node;
	_cleanup_(vec_release) struct vec among = {}, candidates = {}, chosen = {};
	_cleanup_(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	struct device *device, *unusable = NULL;
	uint32_t count;
	int ret = sd_bus_message_read(call, "u", &count);

	if (ret >= 0)
		ret = read_gpus(call, node, &among, error);
	if (ret < 0)
		return ret;
	if (!count)
		return sd_bus_error_set(error, SD_BUS_ERROR_INVALID_ARGS,
					"The number of GPUs must be at least 1.");

	vec_for_each(device, &node->devices) {
		if (device->record.kind != GPULINK_KIND_GPU ||
		    (among.count && !vec_has(&among, device)))
			continue;
		if (device_is_placeable(device))
			vec_append(&candidates, device);
		else
			unusable = unusable ?: device;
	}
	if (count > candidates.count)
		return too_few(error, count, candidates.count, unusable);
	place(node, &candidates, count, &chosen);

	ret = sd_bus_message_new_method_return(call, &reply);
	if (ret >= 0)
		ret = sd_bus_message_open_container(reply, 'a', "s");
	vec_for_each(device, &chosen)
		if (ret >= 0)
			ret = sd_bus_message_append(reply, "s", device->record.id);
	if (ret >= 0)
		ret = sd_bus_message_close_container(reply);
	return ret < 0 ? ret : sd_bus_send(NULL, reply, NULL);
}
