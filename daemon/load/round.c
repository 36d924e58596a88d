// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/clock.h"
#include "load/copy.h"
#include "load/lines.h"
#include "load/round.h"
#include "load/task.h"

static const char *const outcome_names[] = {
	[OUTCOME_DONE] = "done",
	[OUTCOME_CORRUPT] = "corrupt",
	[OUTCOME_NO_PEER_ACCESS] = "no-peer-access",
	[OUTCOME_HUNG] = "hung",
	[OUTCOME_FAILED] = "failed",
};

/* All copies finish a step before any begins the next, so that no setting up is measured. */
static const struct step {
	void (*work)(void *copy);
	const char *doing;
} steps[] = {
	{ copy_prepare, "writing the data" },
	{ copy_measure, "copying" },
	{ copy_check, "reading the data back" },
};

struct entry {
	struct copy result;
	struct copy working; /* the task's, which keeps it if it hangs */
	struct task *task;
};

static void run_step(const struct vec *entries, const struct step *step)
{
	struct entry *entry;

	vec_for_each(entry, entries)
		if (entry->result.outcome == OUTCOME_DONE)
			entry->task = task_start(step->work, &entry->working, COPY_SECONDS);

	vec_for_each(entry, entries) {
		struct copy *result = &entry->result;

		if (result->outcome != OUTCOME_DONE)
			continue;
		if (task_finish(entry->task)) {
			*result = entry->working;
			continue;
		}
		result->outcome = OUTCOME_HUNG;
		snprintf(result->message, sizeof(result->message), "no progress while %s",
			 step->doing);
	}
}

static void report(const struct copy *copy)
{
	json_object *line = json_new();

	json_add_string(line, "from", end_name(copy->from));
	json_add_string(line, "to", end_name(copy->to));
	json_add_string(line, "outcome", outcome_names[copy->outcome]);
	json_add_number(line, "bytes", copy->bytes);
	json_add_known_number(line, "bytes_per_second", copy->bytes_per_second);
	json_add_known_string(line, "message", copy->message);
	put_line(line);
}

/* Differs between copies, and between runs, whose data may still lie in a GPU's memory. */
static u32 next_seed(void)
{
	static u32 seed;

	seed = seed ? seed + 1 : clock_ns(CLOCK_REALTIME);
	return seed;
}

static size_t buffer_size(const struct gpu *end)
{
	return end ? end->buffer_size : 0;
}

void round_run(const struct plan *plan, unsigned int number)
{
	const struct vec *routes = plan->rounds.items[number];
	json_object *line = json_new();
	const struct route *route;
	struct vec entries = {};
	struct entry *entry;

	json_add_number(line, "round", number);
	put_line(line);

	vec_for_each(route, routes) {
		entry = new0(struct entry);
		entry->working = entry->result = (struct copy){
			.from = route->from,
			.to = route->to,
			.size = lesser_known(buffer_size(route->from), buffer_size(route->to)),
			.seconds = (double)plan->round_usec / USEC_PER_SEC,
			.seed = next_seed(),
		};
		vec_append(&entries, entry);
	}
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		run_step(&entries, &steps[i]);

	vec_for_each(entry, &entries)
		report(&entry->result);
	vec_for_each(entry, &entries) {
		const struct copy *copy = &entry->result;

		if (copy->outcome == OUTCOME_HUNG || copy->outcome == OUTCOME_FAILED)
			give_up("The copy from %s to %s %s: %s. Look for the driver's errors in the kernel log.",
				end_name(copy->from), end_name(copy->to),
				outcome_names[copy->outcome], copy->message);
	}
	vec_free_items(&entries);
}
