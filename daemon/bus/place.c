// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "bus/private.h"
#include "cost/place.h"

#define ERROR_NOT_ENOUGH_DEVICES BUS_NAME ".Error.NotEnoughDevices"

static bool vec_has(const struct vec *vec, const void *wanted)
{
	const void *item;

	vec_for_each(item, vec)
		if (item == wanted)
			return true;
	return false;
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

int bus_method_place(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	const struct node *node = ((struct bus *)bus)->node;
	_cleanup_(vec_release) struct vec among = {}, candidates = {}, chosen = {};
	_cleanup_(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	struct device *device, *unusable = NULL;
	uint32_t count;
	int ret = sd_bus_message_read(call, "u", &count);

	if (ret >= 0)
		ret = bus_read_gpus(call, node, &among, error);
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
		ret = bus_append_device_ids(reply, &chosen);
	return ret < 0 ? ret : sd_bus_send(NULL, reply, NULL);
}
