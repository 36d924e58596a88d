// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <math.h>

#include "load/copy.h"
#include "load/pattern.h"
#include "load/stream.h"
#include "load/task.h"

/* Even in the shortest batch, the few microseconds that it takes to start are lost. */
#define SHORTEST_BATCH_SECONDS 0.002
#define LONGEST_BATCH_SECONDS 0.02
#define FEWEST_BATCHES 5
/*
 * Each timed copy overwrites the last, and its errors with it. So for this share of the time the
 * data goes back and forth instead, and an error in any of those copies stays in it.
 */
#define RELAY_SHARE 0.25
/* No copy is this quick. */
#define SHORTEST_COPY_SECONDS 1e-7

/* The GPU that does the copying. Writing to a peer is quicker than reading from it. */
static struct gpu *worker(const struct copy *copy)
{
	return copy->from ?: copy->to;
}

static __printf(3, 4) void conclude(struct copy *copy, enum outcome outcome, const char *format,
				    ...)
{
	copy->outcome = outcome;
	FORMAT_ARGUMENTS(copy->message, format);
}

static bool succeeds(struct copy *copy, const struct gpu *gpu, const char *doing, int error)
{
	if (error)
		conclude(copy, OUTCOME_FAILED, "%s on %s while %s", gpu->runtime->error_name(error),
			 gpu->id, doing);
	return !error;
}

/* Without access, a runtime copies by way of the host and does not say so. */
static bool enable_access(struct copy *copy, struct gpu *gpu, const struct gpu *peer)
{
	const struct runtime *runtime = gpu->runtime;
	int can = 0, error = 0;

	if (peer->runtime == runtime)
		error = runtime->enter(gpu->device) ?:
				runtime->can_access(gpu->device, peer->device, &can);
	if (!error && !can) {
		conclude(copy, OUTCOME_NO_PEER_ACCESS, "%s gives %s no access to %s",
			 runtime->title, gpu->id, peer->id);
		return false;
	}
	if (!error && gpu->peer && gpu->peer != peer && runtime->disable_access)
		error = runtime->disable_access(gpu->peer->device);
	gpu->peer = peer;
	return succeeds(copy, gpu, "enabling peer access",
			error ?: runtime->enable_access(peer->device));
}

static bool upload(struct copy *copy, struct gpu *gpu)
{
	pattern_fill(gpu->host_buffer, copy->size, copy->seed);
	return succeeds(copy, gpu, "writing the data",
			stream_copy(gpu, gpu->buffer, gpu->host_buffer, copy->size));
}

static bool download(struct copy *copy, struct gpu *gpu)
{
	memset(gpu->host_buffer, 0, copy->size);
	return succeeds(copy, gpu, "reading the data back",
			stream_copy(gpu, gpu->host_buffer, gpu->buffer, copy->size));
}

void copy_prepare(void *argument)
{
	struct copy *copy = argument;
	struct gpu *from = copy->from, *to = copy->to;

	if (from && to) {
		task_allow(SETUP_SECONDS);
		if (!enable_access(copy, from, to) || !enable_access(copy, to, from))
			return;
	}
	if (!from)
		pattern_fill(worker(copy)->host_buffer, copy->size, copy->seed);
	else if (!upload(copy, from))
		return;

	if (to)
		succeeds(copy, to, "clearing the destination", stream_clear(to, copy->size));
	else
		memset(worker(copy)->host_buffer, 0, copy->size);
}

static bool run_batch(struct copy *copy, const struct batch *batch, double *seconds)
{
	struct gpu *gpu = worker(copy);

	if (!succeeds(copy, gpu, "copying", stream_time(gpu, batch, seconds)))
		return false;
	if (!isfinite(*seconds) || *seconds < SHORTEST_COPY_SECONDS * batch->copies) {
		conclude(copy, OUTCOME_FAILED, "the timer of %s gave %g s for %u copies", gpu->id,
			 *seconds, batch->copies);
		return false;
	}
	copy->bytes += batch->copies * batch->size;
	return true;
}

/* Copies for @duration by the GPU's clock, and appends each batch's bytes per second to @rates. */
static bool run_batches(struct copy *copy, bool back_first, double duration, struct vec *rates)
{
	double aim = fmax(fmin(duration / FEWEST_BATCHES, LONGEST_BATCH_SECONDS),
			  SHORTEST_BATCH_SECONDS);
	void *host_buffer = worker(copy)->host_buffer;
	struct batch batch = {
		.to = copy->to ? copy->to->buffer : host_buffer,
		.from = copy->from ? copy->from->buffer : host_buffer,
		.size = copy->size,
		.copies = 1,
		.back_first = back_first,
	};
	double seconds, spent = 0;

	/* The first copy also maps the peer's memory, and wakes the links. */
	if (!run_batch(copy, &batch, &seconds))
		return false;
	do {
		batch.copies = ceil(aim * batch.copies / seconds);
		if (!run_batch(copy, &batch, &seconds))
			return false;
		spent += seconds;
		if (rates) {
			double *rate = new0(double);

			*rate = (double)batch.copies * batch.size / seconds;
			vec_append(rates, rate);
		}
	} while (spent < duration || (rates && rates->count < FEWEST_BATCHES));
	return true;
}

static int compare_rates(const void *a, const void *b)
{
	return ORDER(**(const double *const *)a, **(const double *const *)b);
}

void copy_measure(void *argument)
{
	struct copy *copy = argument;
	struct vec rates = {};

	if (run_batches(copy, false, (1 - RELAY_SHARE) * copy->seconds, &rates)) {
		vec_sort(&rates, compare_rates);
		copy->bytes_per_second = *(double *)rates.items[rates.count / 2];
		run_batches(copy, true, RELAY_SHARE * copy->seconds, NULL);
	}
	vec_free_items(&rates);
}

/* A pair's data has also come from the host and gone back to it, and may have suffered there. */
static const struct gpu *end_that_corrupts_alone(struct copy *copy)
{
	struct gpu *ends[] = { copy->from, copy->to };

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (upload(copy, ends[i]) && download(copy, ends[i]) &&
		    pattern_count_wrong(ends[i]->host_buffer, copy->size, copy->seed))
			return ends[i];
	return NULL;
}

void copy_check(void *argument)
{
	struct copy *copy = argument;
	const struct gpu *suspect = NULL;
	u64 wrong;

	if (copy->to && !download(copy, copy->to))
		return;
	wrong = pattern_count_wrong((copy->to ?: copy->from)->host_buffer, copy->size, copy->seed);
	if (wrong && copy->from && copy->to)
		suspect = end_that_corrupts_alone(copy);

	if (suspect)
		conclude(copy, OUTCOME_CORRUPT,
			 "%llu of %zu bytes differed, and some do between the host and %s alone",
			 wrong, copy->size, suspect->id);
	else if (wrong)
		conclude(copy, OUTCOME_CORRUPT, "%llu of %zu bytes differed", wrong, copy->size);
}
