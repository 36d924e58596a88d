// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* How often find_suspects() is right in seeded noise. */
#include <math.h>

#include "suspects.h"

static u64 seed;

static double uniform(double low, double high)
{
	u64 bits = seed += 0x9e3779b97f4a7c15ULL; /* SplitMix64 */

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return low + (high - low) * ((double)((bits ^ bits >> 31) >> 12) + 0.5) / 0x1p52;
}

static unsigned int below(unsigned int count)
{
	return (unsigned int)uniform(0, count);
}

static double log_uniform(double low, double high)
{
	return exp(uniform(log(low), log(high)));
}

static double normal(void)
{
	double radius = sqrt(-2 * log(uniform(0, 1)));

	return radius * cos(uniform(0, 2 * M_PI));
}

static u64 poisson(double mean)
{
	double left = mean;
	u64 count = 0;

	if (mean > 30)
		return llround(fmax(mean + sqrt(mean) * normal(), 0));
	while ((left += log(uniform(0, 1))) > 0)
		count++;
	return count;
}

/* Bursts of geometric size, with the mean @burst. */
static u64 bursts(double mean, double burst)
{
	u64 count = poisson(mean / burst);

	if (burst == 1)
		return count;
	if (count > 30)
		return llround(
			fmax(burst * count + sqrt(burst * (burst - 1) * count) * normal(), 0));
	for (u64 left = count; left; left--)
		count += (u64)(log(uniform(0, 1)) / log(1 - 1 / burst));
	return count;
}

/* In an hour: a healthy link's highest mean, and what a culprit has among quiet siblings. */
static const struct {
	double most, few;
} scales[KEYS] = {
	[C(PCIE_REPLAYS)] = { 40, 36 },
	[C(AER_CORRECTABLE)] = { 40, 36 },
	[C(REPLAYS)] = { 40, 36 },
	[C(CRC_ERRORS)] = { 40, 36 },
	[C(RECOVERIES)] = { 0.2, 6 },
	[C(SYMBOL_ERRORS)] = { 40, 36 },
	[C(ACK_TIMEOUTS)] = { 80, 36 },
	[C(RETRANSMISSIONS)] = { 1500, 180 },
	[C(PAUSE_RECEIVED)] = { 15000, 900 },
};

/* Of one counter in one run. */
struct habit {
	double level, burst, load_share;
};

struct model {
	double (*own_factor)(void);
	u64 (*draw)(double mean, double burst);
};

static double within_three(void)
{
	return log_uniform(1 / sqrt(3), sqrt(3));
}

static const struct model bursty = { within_three, bursts };

static double lognormal(void)
{
	return exp(0.3 * normal());
}

/* The rate wanders, as a gamma variable of shape 8, and bursts are of any size up to a limit. */
static u64 wandering(double mean, double burst)
{
	double rate = 0;
	u64 count = 0;

	for (int i = 0; i < 8; i++)
		rate -= mean * log(uniform(0, 1)) / 8;
	if (rate > 200 * burst)
		return poisson(rate);
	for (u64 left = poisson(rate / burst); left; left--)
		count += llround(uniform(0.5, 2 * burst - 0.5));
	return count;
}

/* The rule was not tuned on this one. */
static const struct model held_out = { lognormal, wandering };

static void add_noise(const struct model *model, const struct habit *habits, struct part_sums *part,
		      double load, bool with_past)
{
	double past_load = uniform(0.1, 1);

	if (part->record.type)
		carry(&part->window, llround(load * 10 * TB));
	else
		part->window.values[KEY_BUSY_MS] = llround(load * HOUR_MS);
	if (with_past) {
		part->past.seen_ms = WEEK_MS;
		if (part->record.type)
			carry(&part->past, llround(168 * past_load * 10 * TB));
		else
			part->past.values[KEY_BUSY_MS] = llround(past_load * WEEK_MS);
	}
	for (unsigned int key = 0; key < GL_COUNTERS; key++) {
		const struct habit *habit = &habits[key];
		double mean;

		if (!habit->level || !counter_set_has(part->record.provided, key))
			continue;
		mean = habit->level * model->own_factor();
		part->window.values[key] =
			model->draw(mean * (1 + habit->load_share * (load - 1)), habit->burst);
		if (with_past)
			part->past.values[key] =
				model->draw(168 * mean * (1 + habit->load_share * (past_load - 1)),
					    habit->burst);
	}
}

static void shape_switched(void)
{
	switched(8, 18);
	add_ports(8, true);
}

static void shape_mesh(void)
{
	mesh(8);
}

static void shape_small_mesh(void)
{
	mesh(4);
	add_ports(4, true);
}

static void shape_cards(void)
{
	add_gpus(4);
}

static void shape_pair(void)
{
	rails(2);
}

static unsigned int device_number(const char *name)
{
	return strtoul(name + strlen("gpu"), NULL, 10);
}

/* Returns the culprit. */
static struct part_sums *make_run(const struct model *model, bool with_culprit)
{
	unsigned int job = max(gpus.count >> (below(2) ? 0 : 1 + below(2)), 2U), key;
	struct habit habits[GL_COUNTERS] = {};
	struct part_sums *part;
	bool with_past = below(2);
	double loads[8];

	for (key = 0; key < GL_COUNTERS; key++) {
		if (!scales[key].most)
			continue;
		habits[key].level = scales[key].most * log_uniform(0.003, 1);
		habits[key].burst = below(2) ? 1 : fmax(scales[key].few / 12, 1);
		habits[key].load_share = below(3) / 2.0;
	}
	for (unsigned int i = 0; i < gpus.count; i++)
		loads[i] = i < job ? uniform(0.4, 1) : 0;
	vec_for_each(part, &parts) {
		double load = loads[device_number(part->record.device)];

		if (part->record.peer_kind == GPULINK_KIND_GPU)
			load = fmin(load, loads[device_number(part->record.peer_device)]);
		add_noise(model, habits, part, load * uniform(0.9, 1), with_past);
	}
	if (!with_culprit)
		return NULL;

	/* It takes part in the job. Each sort of part is as likely. */
	do {
		const struct vec *sort = (const struct vec *[]){ &gpus, &links, &ports }[below(3)];

		part = sort->count ? at(sort, below(sort->count)) : NULL;
	} while (!part ||
		 !(part->window.values[KEY_BUSY_MS] || part->window.values[C(TRANSMIT_BYTES)]));
	do
		key = below(GL_COUNTERS);
	while (!scales[key].most || !counter_set_has(part->record.provided, key));
	part->window.values[key] +=
		llround(uniform(10, 20) * habits[key].level * (1 - 0.3 * habits[key].load_share) +
			uniform(1, 1.5) * scales[key].few);
	return part;
}

static void measure(const struct model *model)
{
	static const struct {
		const char *name;
		void (*build)(void);
		unsigned int runs;
	} shapes[] = {
		{ "8 switched GPUs, 8 ports", shape_switched, 300 },
		{ "a mesh of 8", shape_mesh, 500 },
		{ "a mesh of 4, 4 ports", shape_small_mesh, 1500 },
		{ "4 cards", shape_cards, 2000 },
		{ "2 cards, 2 ports", shape_pair, 2000 },
	};
	/* For the figures in docs/suspects.md. */
	unsigned int all_runs = strtoul(getenv("SUSPECTS_RUNS") ?: "0", NULL, 10);
	u64 first_seed = strtoull(getenv("SUSPECTS_SEED") ?: "1", NULL, 10);
	bool good = true;

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		unsigned int runs = all_runs ?: shapes[i].runs, found = 0, wrong = 0;

		seed = first_seed << 32 | i;
		for (unsigned int run = 0; run < 2 * runs; run++) {
			struct part_sums *culprit;

			shapes[i].build();
			culprit = make_run(model, run % 2);
			find();
			found += culprit && suspects.count && suspect(0)->part == culprit;
			wrong += !culprit && suspects.count;
		}
		print_message("%s: first in %.1f%%, false in %.1f%%\n", shapes[i].name,
			      100.0 * found / runs, 100.0 * wrong / runs);
		good &= 100 * found >= 95 * runs && 100 * wrong <= 2 * runs;
	}
	assert_true(good);
}

static void a_culprit_is_first_in_bursty_noise_and_noise_alone_names_nobody(void **state)
{
	measure(&bursty);
}

static void the_same_holds_in_noise_of_another_kind(void **state)
{
	measure(&held_out);
}

UNIT_MAIN(cmocka_unit_test(a_culprit_is_first_in_bursty_noise_and_noise_alone_names_nobody),
	  cmocka_unit_test(the_same_holds_in_noise_of_another_kind))
