// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A profile as the arguments of CheckProfile(). The caller parses the file, so that the daemon
 * opens no path and parses no text for an unprivileged user. gpulinkctl links this file too.
 */
#include <gpulink/names.h>

#include "protocol/bus.h"
#include "config/profile.h"

#define NUMBER(profile, i) ((u32 *)((char *)(profile) + numbers[i].offset))
#define INVALID(error, ...) sd_bus_error_setf(error, SD_BUS_ERROR_INVALID_ARGS, __VA_ARGS__)

static const struct {
	const char *key;
	size_t offset;
	bool needs_link_type;
} numbers[] = {
	{ "Links", offsetof(struct profile, links), true },
	{ "LikeSiblings", offsetof(struct profile, like_siblings), true },
	{ "Cables", offsetof(struct profile, cables), true },
	{ "Width", offsetof(struct profile, width), true },
	{ "MegabytesPerSecond", offsetof(struct profile, megabytes_per_second), true },
	{ "Weight", offsetof(struct profile, weight), true },
	{ "PCIeWidth", offsetof(struct profile, pcie_width), false },
	{ "PCIeSpeed", offsetof(struct profile, pcie_speed), false },
	{ "NICPCIeWidth", offsetof(struct profile, nic_pcie_width), false },
	{ "NICPCIeSpeed", offsetof(struct profile, nic_pcie_speed), false },
};

static int append_list(sd_bus_message *call, const struct number_list *list)
{
	return sd_bus_message_append_array(call, 'u', list->items, list->count * sizeof(u32));
}

int bus_append_profile(sd_bus_message *call, const struct profile *profile)
{
	int ret = append_list(call, &profile->devices);

	if (ret >= 0)
		ret = append_list(call, &profile->gpus);
	if (ret >= 0)
		ret = sd_bus_message_append(
			call, "ss", profile->link_type ? gl_link_type_name(profile->link_type) : "",
			profile->fingerprint ?: "");
	if (ret >= 0)
		ret = sd_bus_message_open_container(call, 'a', "{su}");
	/* Zeros are left out, so that a daemon need not know a key that the profile does not use.
	 */
	for (size_t i = 0; i < ARRAY_SIZE(numbers) && ret >= 0; i++)
		if (*NUMBER(profile, i))
			ret = sd_bus_message_append(call, "{su}", numbers[i].key,
						    *NUMBER(profile, i));
	if (ret >= 0)
		ret = sd_bus_message_close_container(call);
	if (ret >= 0)
		ret = sd_bus_message_open_container(call, 'a', "(stsu)");
	for (unsigned int i = 0; i < profile->nics.count && ret >= 0; i++) {
		const struct profile_nic *nic = &profile->nics.items[i];

		ret = sd_bus_message_append(call, "(stsu)", nic->name, nic->bandwidth,
					    distance_name(nic->distance), nic->gpu);
	}
	return ret < 0 ? ret : sd_bus_message_close_container(call);
}

static int read_list(sd_bus_message *call, const char *name, struct number_list *list,
		     sd_bus_error *error)
{
	const void *items;
	size_t size;
	int ret = sd_bus_message_read_array(call, 'u', &items, &size);

	if (ret < 0)
		return ret;
	if (!size || size > sizeof(list->items))
		return INVALID(error, "'%s' needs from 1 to %d values.", name, MAX_LIST_ITEMS);
	memcpy(list->items, items, size);
	list->count = size / sizeof(u32);
	return 0;
}

/* An unknown key is refused, since the node would pass a requirement that nobody has checked. */
static int read_numbers(sd_bus_message *call, struct profile *profile, sd_bus_error *error)
{
	int ret = sd_bus_message_enter_container(call, 'a', "{su}");
	unsigned int given = 0;
	const char *key;
	u32 value;

	while (ret > 0 && (ret = sd_bus_message_read(call, "{su}", &key, &value)) > 0) {
		size_t i = 0;

		while (i < ARRAY_SIZE(numbers) && !gl_streq(numbers[i].key, key))
			i++;
		if (i == ARRAY_SIZE(numbers) || given & BIT(i))
			return INVALID(error, "The key '%s' is unknown, or given twice.", key);
		if (value && numbers[i].needs_link_type && !profile->link_type)
			return INVALID(error, "The key '%s' needs a type of link.", key);
		given |= BIT(i);
		*NUMBER(profile, i) = value;
	}
	return ret < 0 ? ret : sd_bus_message_exit_container(call);
}

static int read_nics(sd_bus_message *call, struct profile_nics *nics, sd_bus_error *error)
{
	int ret = sd_bus_message_enter_container(call, 'a', "(stsu)");
	const char *name, *distance;
	struct profile_nic nic;

	while (ret > 0 && (ret = sd_bus_message_read(call, "(stsu)", &name, &nic.bandwidth,
						     &distance, &nic.gpu)) > 0) {
		if (nics->count == MAX_PROFILE_NICS || strlen(name) >= sizeof(nic.name))
			return INVALID(error, "At most %d NICs fit, with names of %zu bytes.",
				       MAX_PROFILE_NICS, sizeof(nic.name) - 1);
		for (nic.distance = 0; !gl_streq(distance_name(nic.distance), distance);
		     nic.distance++)
			if (nic.distance == DISTANCE_UNKNOWN)
				return INVALID(error, "'%s' is not a distance such as PXB.",
					       distance);
		if (!distance[0])
			nic.gpu = GL_NO_INDEX;
		gl_set_string(nic.name, name);
		nics->items[nics->count++] = nic;
	}
	return ret;
}

int bus_read_profile(sd_bus_message *call, struct profile *profile, sd_bus_error *error)
{
	int ret = read_list(call, "devices", &profile->devices, error);
	char *type, *fingerprint;

	if (ret >= 0)
		ret = read_list(call, "gpus", &profile->gpus, error);
	if (ret >= 0)
		ret = sd_bus_message_read(call, "ss", &type, &fingerprint);
	if (ret < 0)
		return ret;
	ret = type[0] ? gl_value_named(gl_link_type_name, GL_LINK_TYPE_MAX, type) : 0;
	if (ret < 0)
		return INVALID(error, "'%s' is not a type of link.", type);
	profile->link_type = ret;
	profile->fingerprint = fingerprint[0] ? fingerprint : NULL;
	ret = read_numbers(call, profile, error);
	return ret < 0 ? ret : read_nics(call, &profile->nics, error);
}
