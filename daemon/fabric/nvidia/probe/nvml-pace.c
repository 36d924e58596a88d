// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Stretches the interval so that reading all GPUs takes under 1% of a core. */
#include "base/clock.h"
#include "fabric/nvidia/probe/nvml-reader.h"

#define SHARE_OF_CORE 100 /* the reciprocal of 1% */
#define MSEC_PER_SEC 1000

/* Loading the library and opening the GPU happen once, so they are not measured. */
void nvml_pace_begin(struct nvml_gpu *gpu)
{
	gpu->began_cpu_ns = gpu->handle ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
}

/* Thread CPU time is valid here, because a round is read and reported on the same thread. */
static void measure(struct nvml_gpu *gpu, bool slow_round)
{
	if (!gpu->began_cpu_ns)
		return;
	gpu->used_cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - gpu->began_cpu_ns;
	if (!slow_round)
		return;
	gpu->sweep_cost_ns = (gpu->sweep_cost_ns + gpu->used_cpu_ns) / 2;
	gpu->used_cpu_ns = 0;
}

static u64 node_cost_ns(const struct gl_roster *roster)
{
	const struct gl_sampler *sampler;
	u64 cost_ns = 0;

	gl_for_each_sampler(sampler, roster)
		if (sampler->reader == &gl_nvml_reader)
			cost_ns += ((const struct nvml_gpu *)sampler->state)->sweep_cost_ns;
	return cost_ns;
}

/* Whole seconds, so that the GPUs keep sharing their wake-ups. */
static u32 interval_for(u64 cost_ns)
{
	u64 seconds = cost_ns * SHARE_OF_CORE / NSEC_PER_SEC + 1;

	return min(seconds * MSEC_PER_SEC, (u64)GPULINK_MAX_INTERVAL_MS);
}

void nvml_pace(struct gl_sampler *sampler, struct gl_report *report)
{
	struct gl_gap gap = {};
	u64 cost_ns;

	measure(sampler->state, sampler->slow_round);

	/* Speed up only with a margin, or a cost near a threshold would keep changing the pace. */
	cost_ns = node_cost_ns(sampler->roster);
	sampler->min_interval_ms = min(sampler->min_interval_ms, interval_for(cost_ns * 5 / 4));
	sampler->min_interval_ms = max(sampler->min_interval_ms, interval_for(cost_ns));

	if (sampler->min_interval_ms <= max(sampler->roster->interval_ms, (u32)MSEC_PER_SEC))
		return;
	gl_gap_explain(&gap, "nvml_pace", GPULINK_GAP_CAUSE_BUSY,
		       "reading only every %u s, to stay under 1%% of a core",
		       sampler->min_interval_ms / MSEC_PER_SEC);
	gl_report_add_gap(report, &gap);
}
