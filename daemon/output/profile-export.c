// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Exports a healthy node as a profile: counts, rates and distances, but no serials or addresses. */
#include <gpulink/names.h>

#include "config/profile.h"
#include "judge/excuse.h"
#include "judge/judge.h"
#include "judge/operations.h"
#include "output/describe.h"

/* A profile takes the minimum over the devices, so that the node itself passes. */
static void keep_minimum(u32 *least, u64 value, bool first)
{
	*least = first ? value : min((u64)*least, value);
}

static void add_pcie(u32 *width, u32 *speed, const struct device *device, bool first)
{
	u32 own_width = 0, own_speed = 0;
	const struct link *link;

	vec_for_each(link, &device->links) {
		if (!link_traits(link)->uplink || !link->reported)
			continue;
		own_width = lesser_known(own_width, link->baseline.width);
		own_speed = lesser_known(own_speed,
					 lesser_known(link->baseline.speed, link->seen.max_speed));
	}
	keep_minimum(width, own_width, first);
	keep_minimum(speed, own_speed, first);
}

static void add_gpu(struct profile *profile, const struct device *gpu)
{
	u32 id = gpu->record.vendor << 16 | gpu->record.product, links = 0;
	u32 width = U32_MAX, megabytes = U32_MAX;
	bool first = !profile->gpus.items[0]++;
	const struct link *link;

	if (!number_list_has(&profile->devices, id) && profile->devices.count < MAX_LIST_ITEMS)
		profile->devices.items[profile->devices.count++] = id;

	vec_for_each(link, &gpu->links) {
		if (!link_in_profile(profile, link) || link_traits(link)->uplink ||
		    !link->record.expected)
			continue;
		links++;
		width = min(width, link->baseline.width);
		megabytes = min((u64)megabytes, link->baseline.bandwidth / 1000000);
	}
	keep_minimum(&profile->links, links, first);
	keep_minimum(&profile->width, links ? width : 0, first);
	keep_minimum(&profile->megabytes_per_second, links ? megabytes : 0, first);
	add_pcie(&profile->pcie_width, &profile->pcie_speed, gpu, first);
}

static void add_nic(struct profile *profile, const struct node *node, const struct device *nic)
{
	struct profile_nic *entry = &profile->nics.items[profile->nics.count];
	const struct device *gpu;
	unsigned int number = 0;

	*entry = (struct profile_nic){ .bandwidth = device_best_port_rate(nic),
				       .gpu = GL_NO_INDEX,
				       .distance = DISTANCE_UNKNOWN };
	gl_set_string(entry->name, nic->name);
	vec_for_each(gpu, &node->devices) {
		if (!device_in_profile(profile, gpu))
			continue;
		if (device_pcie_distance(nic, gpu) < entry->distance) {
			entry->distance = device_pcie_distance(nic, gpu);
			entry->gpu = number;
		}
		number++;
	}
	add_pcie(&profile->nic_pcie_width, &profile->nic_pcie_speed, nic, !profile->nics.count++);
}

static void put_speed(FILE *stream, const char *key, u32 speed)
{
	if (speed)
		fprintf(stream, "%s=%gGT/s\n", key, speed / 1e3);
}

/* A name that would parse as a rate, a distance, a GPU or a comment is replaced by "nic". */
static void put_nic(FILE *stream, const struct profile_nic *nic)
{
	struct profile_nics parsed = {};
	_cleanup_(freep) char *cause = parse_profile_nic(NULL, nic->name, &parsed);
	bool is_plain =
		!cause && gl_streq(parsed.items[0].name, nic->name) && !strpbrk(nic->name, "#;\"'");

	fprintf(stream, "NIC=%s", is_plain ? nic->name : "nic");
	if (nic->bandwidth >= BYTES_PER_GIGABIT)
		fprintf(stream, " %gGb/s", (double)nic->bandwidth / (double)BYTES_PER_GIGABIT);
	if (nic->gpu != GL_NO_INDEX)
		fprintf(stream, " %s GPU%u", distance_name(nic->distance), nic->gpu);
	fputc('\n', stream);
}

static void put_number(FILE *stream, const char *key, u32 value)
{
	if (value)
		fprintf(stream, "%s=%u\n", key, value);
}

static void put_profile(FILE *stream, const struct profile *profile, const char *model,
			const char *fingerprint)
{
	fprintf(stream, "[Profile]\nName=%u x %.*s\nDevices=", profile->gpus.items[0],
		(int)strcspn(model, "#;"), model);
	for (unsigned int i = 0; i < profile->devices.count; i++)
		fprintf(stream, "%s%04x:%04x", i ? " " : "", profile->devices.items[i] >> 16,
			profile->devices.items[i] & U16_MAX);
	fprintf(stream, "\nGPUs=%u\n", profile->gpus.items[0]);

	if (gl_link_traits(profile->link_type)->joins_gpus) {
		fprintf(stream, "LinkType=%s\n", gl_link_type_name(profile->link_type));
		put_number(stream, "Links", profile->links);
		put_number(stream, "Cables", profile->cables);
		put_number(stream, "Width", profile->width);
		put_number(stream, "MegabytesPerSecond", profile->megabytes_per_second);
		put_number(stream, "Weight", profile->weight);
	}
	put_number(stream, "PCIeWidth", profile->pcie_width);
	put_speed(stream, "PCIeSpeed", profile->pcie_speed);
	for (unsigned int i = 0; i < profile->nics.count; i++)
		put_nic(stream, &profile->nics.items[i]);
	put_number(stream, "NICPCIeWidth", profile->nic_pcie_width);
	put_speed(stream, "NICPCIeSpeed", profile->nic_pcie_speed);
	fprintf(stream, "Fingerprint=%s\n", fingerprint);
}

/* If a fabric joins the GPUs, others such as a console's GPU are left to the fingerprint. */
static bool belongs_in(const struct node *node, const struct profile *profile,
		       const struct device *device)
{
	const struct path *path;

	if (device->record.kind != GPULINK_KIND_GPU ||
	    !gl_link_traits(profile->link_type)->joins_gpus)
		return device->record.kind == GPULINK_KIND_GPU;
	return vec_find(path, &node->paths,
			gl_link_traits(path->record.type)->joins_gpus &&
				(devices_alike(path->ends[0], device) ||
				 devices_alike(path->ends[1], device)));
}

const char *profile_export_refusal(const struct node *node)
{
	const struct device *gpu;

	if (node->health != HEALTH_OK || node->problems.count ||
	    !node_count_kind(node, GPULINK_KIND_GPU))
		return "Only a node with GPUs, no problem and the health ok makes a profile.";
	node_for_each_kind(gpu, node, GPULINK_KIND_GPU)
		if (device_links_are_unknown(gpu) ||
		    (device_is_off_fabric(gpu) && gpu->expected.fabric))
			return "A GPU that is released, passed through, unassigned or in MIG mode does not show its links.";
	return NULL;
}

char *profile_export(const struct node *node)
{
	struct profile profile = { .cables = node_count_cables(node), .weight = GL_HOP_WEIGHT };
	char buffer[GL_TEXT_SIZE], *text = NULL;
	const struct device *device;
	const struct path *path;
	const char *model = "";
	size_t size;
	FILE *stream;

	vec_for_each(path, &node->paths) {
		if (gl_link_type_outranks(path->record.type, profile.link_type))
			profile.link_type = path->record.type;
		if (!gl_link_traits(path->record.type)->forwards ||
		    path_baseline_weight(path) != GL_HOP_WEIGHT)
			profile.weight = 0;
	}
	vec_for_each(device, &node->devices) {
		if (!belongs_in(node, &profile, device))
			continue;
		add_gpu(&profile, device);
		model = device_model(device, buffer);
	}

	node_for_each_kind(device, node, GPULINK_KIND_NIC)
		if (!device_is_outside_fabric(device) && device->record.on_bus &&
		    profile.nics.count < MAX_PROFILE_NICS)
			add_nic(&profile, node, device);

	stream = must(open_memstream(&text, &size));
	put_profile(stream, &profile, model, node->fingerprint);
	fclose(stream);
	return must(text);
}
