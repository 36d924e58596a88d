/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Builds the sums of a node, and has find_suspects() judge them. */
#pragma once

#include "explain/suspects.h"
#include "unit.h"

#define C GL_COUNTER
#define HOUR_MS 3600000ULL
#define WEEK_MS (168 * HOUR_MS)
#define TB 1000000000000ULL
#define MAX_GPUS 256

static struct vec parts, suspects, links, ports, gpus;

static inline void clear(void)
{
	vec_free_items(&parts);
	vec_free_items(&suspects);
	vec_release(&links);
	vec_release(&ports);
	vec_release(&gpus);
}

static inline struct part_sums *at(const struct vec *vec, unsigned int index)
{
	assert_in_range(index, 0, vec->count - 1);
	return vec->items[index];
}

static inline void set_bit(u64 *set, unsigned int bit)
{
	set[bit / 64] |= 1ULL << bit % 64;
}

static inline struct part_sums *add_part(u32 kind, unsigned int device, u32 type, unsigned int link,
					 const unsigned int *counters)
{
	struct part_sums *part = new0(struct part_sums);
	struct part_record *record = &part->record;

	*record = (struct part_record){ .kind = kind, .type = type, .expected = true };
	sprintf(record->device, "%s%u", kind == GPULINK_KIND_GPU ? "gpu" : "nic", device);
	if (type)
		sprintf(record->link, "link%u", link);
	sprintf(part->subject, "%s%s%s", record->device, type ? "/" : "", record->link);
	while (*counters)
		set_bit(record->provided, *counters++);
	part->window.seen_ms = HOUR_MS;
	vec_append(&parts, part);
	return part;
}

#define BYTES C(TRANSMIT_BYTES), C(RECEIVE_BYTES)
static const unsigned int gpu_counters[] = { C(PCIE_REPLAYS), C(AER_CORRECTABLE), 0 };
static const unsigned int link_counters[] = { BYTES, C(REPLAYS), C(CRC_ERRORS), C(RECOVERIES), 0 };
static const unsigned int port_counters[] = {
	BYTES, C(SYMBOL_ERRORS), C(ACK_TIMEOUTS), C(RETRANSMISSIONS), C(PAUSE_RECEIVED), 0
};

static inline void add_gpus(unsigned int count)
{
	clear();
	for (unsigned int i = 0; i < count; i++)
		vec_append(&gpus, add_part(GPULINK_KIND_GPU, i, 0, 0, gpu_counters));
}

static inline struct part_record *add_link(unsigned int gpu, unsigned int link, u32 peer_kind)
{
	struct part_sums *part =
		add_part(GPULINK_KIND_GPU, gpu, GPULINK_LINK_TYPE_NVLINK, link, link_counters);

	vec_append(&links, part);
	part->record.peer_kind = peer_kind;
	return &part->record;
}

static inline void switched(unsigned int count, unsigned int each)
{
	add_gpus(count);
	for (unsigned int i = 0; i < count * each; i++)
		sprintf(add_link(i / each, i % each, GPULINK_KIND_SWITCH)->peer_device, "switch%u",
			i % 4);
}

/* A link has the number of the GPU that it leads to. */
static inline void mesh(unsigned int count)
{
	add_gpus(count);
	for (unsigned int a = 0; a < count; a++) {
		for (unsigned int b = 0; b < count; b++) {
			struct part_record *record;

			if (a == b)
				continue;
			record = add_link(a, b, GPULINK_KIND_GPU);
			sprintf(record->peer_device, "gpu%u", b);
			sprintf(record->peer_link, "link%u", a);
		}
	}
}

static inline struct part_sums *mesh_link(unsigned int a, unsigned int b)
{
	return at(&links, a * (gpus.count - 1) + b - (b > a));
}

static inline void add_ports(unsigned int count, bool beside_gpu)
{
	while (count--) {
		struct part_sums *port = add_part(GPULINK_KIND_NIC, ports.count,
						  GPULINK_LINK_TYPE_RDMA, 1, port_counters);

		port->record.beside_gpu = beside_gpu;
		vec_append(&ports, port);
	}
}

static inline void rails(unsigned int count)
{
	add_gpus(count);
	add_ports(count, true);
}

static inline u64 *count_of(const struct vec *vec, unsigned int index, unsigned int key)
{
	return &at(vec, index)->window.values[key];
}

static inline void count_on_all(const struct vec *vec, unsigned int key, u64 count)
{
	for (unsigned int i = 0; i < vec->count; i++)
		*count_of(vec, i, key) = count;
}

static inline void carry(struct sum *sum, u64 bytes)
{
	sum->values[C(TRANSMIT_BYTES)] = sum->values[C(RECEIVE_BYTES)] = bytes;
}

static inline void carry_on(const struct vec *vec, unsigned int first, unsigned int count,
			    u64 bytes)
{
	while (count--)
		carry(&at(vec, first++)->window, bytes);
}

static inline void carry_between(unsigned int a, unsigned int b, u64 bytes)
{
	carry(&mesh_link(a, b)->window, bytes);
	carry(&mesh_link(b, a)->window, bytes);
}

static inline void give_past(const struct vec *vec, u64 ms, u64 bytes, unsigned int key, u64 count)
{
	struct part_sums *part;

	vec_for_each(part, vec) {
		part->past.seen_ms = ms;
		part->past.values[key] = count;
		carry(&part->past, bytes);
	}
}

static inline const struct suspect *suspect(unsigned int index)
{
	assert_in_range(index + 1, 1, suspects.count);
	return suspects.items[index];
}

static inline void find(void)
{
	vec_free_items(&suspects);
	find_suspects(&parts, &suspects);
}

static inline const char *named(void)
{
	static char text[4096];

	find();
	text[0] = '\0';
	for (size_t i = 0, used = 0; i < suspects.count && used < sizeof(text); i++)
		used += snprintf(text + used, sizeof(text) - used, "%s%s", i ? " " : "",
				 suspect(i)->part->subject);
	return text;
}

#define assert_named(subjects) assert_string_equal(named(), subjects)
#define assert_why(index, text) assert_string_equal(suspect(index)->why, text)
