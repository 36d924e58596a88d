// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The figures and the placement on a node larger than any that is simulated. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cost/place.h"
#include "cost/bandwidth.h"

#define GPUS 80
#define LINKS 36
#define RATE 41000000000ULL

static struct node node;

static int build_rack(void **state)
{
	static const struct config config;

	node_init(&node, &config);
	for (unsigned int i = 0; i < GPUS; i++) {
		_cleanup_(freep) char *id = format_string("0000:%02x:00.0", i);
		struct device *gpu = node_get_device(&node, id, GPULINK_KIND_GPU);

		gpu->state = GPULINK_DEVICE_STATE_ACTIVE;
		gpu->present = true;
		for (unsigned int port = 0; port < LINKS; port++) {
			_cleanup_(freep) char *name = format_string("nvlink%u", port);
			struct link *link = device_get_link(gpu, name);

			link->record.type = GPULINK_LINK_TYPE_NVLINK;
			link->record.peer_kind = GPULINK_KIND_SWITCH;
			link->record.expected = true;
			link->baseline.bandwidth = RATE;
			link->state = GPULINK_LINK_STATE_UP;
			link->health = LINK_OK;
		}
	}
	return 0;
}

static int free_rack(void **state)
{
	node_release(&node);
	return 0;
}

static struct device *gpu_at(unsigned int number)
{
	return node.devices.items[number];
}

static void drop_links(unsigned int gpu, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct link *link = gpu_at(gpu)->links.items[i];

		link->state = GPULINK_LINK_STATE_DOWN;
		link->health = LINK_FAILED;
	}
}

static void only_a_change_is_solved(void **state)
{
	const struct domain *domain = &gpu_bandwidth(gpu_at(0))->domain;
	struct link *link = gpu_at(3)->links.items[0];

	assert_true(bandwidth_update(&node));
	assert_int_equal(domain->bisection.bytes[NOW][RATE_SIGNALLING], RATE * LINKS * GPUS / 2);

	link->state = GPULINK_LINK_STATE_SLEEP;
	link->seen.bandwidth = RATE - 1;
	assert_false(bandwidth_update(&node));

	drop_links(GPUS - 1, 2);
	assert_true(bandwidth_update(&node));
	assert_false(bandwidth_update(&node));
	assert_int_equal(domain->bisection.bytes[NOW][RATE_SIGNALLING],
			 RATE * (LINKS * GPUS / 2 - 2));
	assert_int_equal(domain->allreduce[NOW], 50000000000ULL * (LINKS - 2));
}

/* There are 10^23 such sets, and the best is the last that a plain search would reach. */
static void half_of_a_rack_is_chosen_well(void **state)
{
	_cleanup_(vec_release) struct vec chosen = {};

	for (unsigned int i = 0; i < GPUS; i++)
		drop_links(i, i < GPUS / 2 ? 2 : 1);
	bandwidth_update(&node);
	place(&node, &node.devices, GPUS / 2, &chosen);

	assert_int_equal(chosen.count, GPUS / 2);
	for (unsigned int i = 0; i < chosen.count; i++)
		assert_ptr_equal(chosen.items[i], gpu_at(GPUS / 2 + i));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(only_a_change_is_solved, build_rack, free_rack),
		cmocka_unit_test_setup_teardown(half_of_a_rack_is_chosen_well, build_rack,
						free_rack),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
