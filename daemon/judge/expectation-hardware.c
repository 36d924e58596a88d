// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the hardware that is there says of the hardware that should be. It needs no GPU's id. */
#include "judge/expectation-witnesses.h"

/* From NVLink 3 on, a bridge has four links. A GPU with 18 ports may have bridges of six. */
#define BRIDGE_LINKS 4
#define WIDE_BRIDGE_LINKS 6
#define WIDE_BRIDGE_PORTS 18
#define FIRST_BRIDGE_VERSION 30

/* On a baseboard of eight GPUs: six for V100 and A100, and four from H100 on. */
static unsigned int switches_per_board(const struct device *nvswitch)
{
	return nvswitch->record.product < 0x22a0 ? 6 : 4;
}

static unsigned int boards_for(unsigned int count, unsigned int per_board)
{
	return (count + per_board - 1) / per_board;
}

/* A guest may be given some GPUs of a board with any of its switches, or the switches alone. */
static bool has_whole_boards(const struct node *node, unsigned int gpus)
{
	if (node->hosting == HOSTING_BARE_METAL || gpus >= GPUS_PER_BOARD)
		return true;
	return node->hosting == HOSTING_UNKNOWN && !is_power_of_two(gpus);
}

static const struct vec *largest_group(const struct vec *groups, u32 kind, u32 vendor)
{
	static const struct vec none;
	const struct vec *group, *largest = &none;

	vec_for_each(group, groups)
		if (group_head(group)->record.kind == kind && group->count > largest->count &&
		    (!vendor || group_head(group)->record.vendor == vendor))
			largest = group;
	return largest;
}

void expect_by_switches(struct node *node, const struct vec *groups)
{
	const struct vec *switches = largest_group(groups, GPULINK_KIND_SWITCH, 0), *gpus;
	unsigned int per_board, boards, wanted;
	struct device *device;

	if (!switches->count)
		return;
	gpus = largest_group(groups, GPULINK_KIND_GPU, group_head(switches)->record.vendor);
	if (!has_whole_boards(node, gpus->count))
		return;
	per_board = switches_per_board(group_head(switches));
	boards = node->hosting == HOSTING_GUEST ? boards_for(gpus->count, GPUS_PER_BOARD) :
						  boards_for(switches->count, per_board);

	wanted = max(boards * GPUS_PER_BOARD, gpus->count);
	quota_claim(&node->expected.gpus, wanted - gpus->count, WITNESS_HARDWARE,
		    "The node has %u of the %u GPUs that its NVSwitches are for", gpus->count,
		    wanted);
	wanted = max(boards * per_board, switches->count);
	quota_claim(&node->expected.switches, wanted - switches->count, WITNESS_HARDWARE,
		    "The node has %u of the %u NVSwitches of its board", switches->count, wanted);

	vec_for_each(device, switches)
		device->expected.presence |= WITNESS_HARDWARE;
	vec_for_each(device, gpus) {
		device->expected.presence |= WITNESS_HARDWARE;
		device->expected.fabric |= WITNESS_HARDWARE;
	}
}

bool any_is_switched(const struct vec *group)
{
	const struct device *gpu;

	vec_for_each(gpu, group)
		if (gpu->expected.switched)
			return true;
	return false;
}

static unsigned int vacancies_among(unsigned int count)
{
	unsigned int size = count;

	/* No known machine joins more, so nothing says what a whole one is. */
	if (count > 2 * GPUS_PER_BOARD)
		return 0;
	while (!is_power_of_two(size))
		size++;
	return size - count;
}

unsigned int count_vacancies(const struct vec *group)
{
	unsigned int vacancies = 0;
	const struct device *gpu;

	vec_for_each(gpu, group)
		if (gpu->expected.island == gpu)
			vacancies += vacancies_among(gpu->expected.island_size);
	return vacancies;
}

/* Boards and bridges join GPUs in powers of two. One that is joined to none may fill a vacancy. */
void expect_by_islands(struct node *node, const struct vec *group)
{
	unsigned int missing = count_vacancies(group);
	const struct device *gpu;

	if (node->profile && device_on_board(node->profile, group_head(group)))
		return;
	vec_for_each(gpu, group)
		missing -= missing && gpu->expected.island_size == 1;
	/* GPUs that are made for switches come on one board, whether their links work or not. */
	if (any_is_switched(group))
		missing = vacancies_among(group->count);

	/* A guest may be given any number, but hardly all of a board but one. */
	if (node->hosting != HOSTING_GUEST || (missing == 1 && group->count >= GPUS_PER_BOARD - 1))
		quota_claim(&node->expected.gpus, missing, WITNESS_HARDWARE,
			    "The node has %u GPUs of a kind that the fabric joins in powers of two",
			    group->count);
	else if (missing)
		doubt(node, DOUBT_GPUS, "the number of GPUs: %u are no whole board", group->count);
}

/* 0 unless all of its links are NVLinks that come in groups, and lead to one other GPU. */
static unsigned int count_bridge_ports(const struct device *gpu)
{
	const struct link *link;
	unsigned int ports = 0;

	if (gpu->expected.island_size != 2 || gpu->expected.switched)
		return 0;
	vec_for_each(link, &gpu->links) {
		if (link->record.type != GPULINK_LINK_TYPE_NVLINK)
			continue;
		if (!link_is_fabric(link) ||
		    (link->seen.version && link->seen.version < FIRST_BRIDGE_VERSION))
			return 0;
		ports++;
	}
	return ports;
}

static bool is_whole_bridge(unsigned int links, unsigned int ports)
{
	return links >= ports || links % BRIDGE_LINKS == 0 ||
	       (ports == WIDE_BRIDGE_PORTS && links % WIDE_BRIDGE_LINKS == 0);
}

bool has_all_its_bridges(const struct device *gpu)
{
	return count_bridge_ports(gpu) == WIDE_BRIDGE_PORTS &&
	       gpu->expected.cables == 3 * BRIDGE_LINKS;
}

void expect_whole_bridges(struct node *node, const struct vec *group)
{
	struct path *path;

	if (profile_counts_links(node, group_head(group), GPULINK_LINK_TYPE_NVLINK))
		return;
	vec_for_each(path, &node->paths) {
		unsigned int links = path->expected.cables, ports;

		if (!links || !devices_alike(path->ends[0], group_head(group)) ||
		    !is_countable(path->ends[0]) || !is_countable(path->ends[1]))
			continue;
		ports = count_bridge_ports(path->ends[0]);
		while (!is_whole_bridge(links, ports))
			links++;
		expect_pair(path, links, WITNESS_HARDWARE);
	}
}

static void learn_driver(struct node *node, struct device *device)
{
	struct device_record *record = &device->record;
	u32 driven = record->driven;

	if (device->info.state == GPULINK_DEVICE_STATE_PASSTHROUGH)
		record->driven = record->driven ?: DRIVEN_BY_GUEST;
	else if (device->info.driver[0])
		record->driven = DRIVEN_HERE;
	node->save_soon |= record->driven != driven;
}

static bool any_gpu_is_driven(const struct node *node, u32 vendor)
{
	const struct device *gpu;

	node_for_each_kind(gpu, node, GPULINK_KIND_GPU)
		if (gpu->record.vendor == vendor && gpu->judged)
			return true;
	return false;
}

/* FPGAs share their class with GPUs, and one GPU beside others may be only for the console. */
static bool looks_like_it_needs_a_driver(const struct node *node, const struct vec *group)
{
	const struct device *device = group_head(group);

	if (device->record.kind != GPULINK_KIND_GPU)
		return true;
	if (device->info.flags & GPULINK_REPORT_FLAGS_ACCELERATOR)
		return vendor_reader_traits(device->record.vendor)->vendor;
	return group->count > 1 || node_count_kind(node, GPULINK_KIND_GPU) == 1 ||
	       is_in_catalogue(node, device);
}

void expect_drivers(struct node *node, const struct vec *group)
{
	const struct device *head = group_head(group);
	unsigned int driven = 0;
	struct device *device;
	u32 witnesses = 0;

	vec_for_each(device, group) {
		learn_driver(node, device);
		driven += device->record.driven == DRIVEN_HERE;
	}
	/* A switch's driver is a part of its GPUs', and matters only while they are in use here. */
	if (head->record.kind == GPULINK_KIND_SWITCH ?
		    !any_gpu_is_driven(node, head->record.vendor) :
		    !device_traits(head)->needs_driver)
		return;

	if (looks_like_it_needs_a_driver(node, group))
		witnesses |= WITNESS_HARDWARE;
	if (2 * driven > group->count)
		witnesses |= WITNESS_SIBLINGS;
	vec_for_each(device, group)
		if (device->record.driven != DRIVEN_BY_GUEST)
			device->expected.driver =
				witnesses | (device->record.driven ? WITNESS_HISTORY : 0);
}
