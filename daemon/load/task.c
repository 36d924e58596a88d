// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "load/lines.h"
#include "load/task.h"

/* Time is counted in ticks, so that a program that was stopped for a while sees no hang. */
#define TICK_USEC 2000
#define POLL_USEC 200

struct task {
	pthread_t thread;
	void (*work)(void *argument);
	void *argument;
	atomic_int ticks_left;
	atomic_bool done, abandoned;
};

static struct vec running;
static _Thread_local struct task *current;

static void end_if_abandoned(void)
{
	if (current->abandoned)
		pthread_exit(NULL);
}

static int to_ticks(unsigned int seconds)
{
	return seconds * (USEC_PER_SEC / TICK_USEC);
}

void task_allow(unsigned int seconds)
{
	end_if_abandoned();
	current->ticks_left = to_ticks(seconds);
}

void task_pause(void)
{
	usleep(POLL_USEC);
	end_if_abandoned();
}

static void *run(void *argument)
{
	current = argument;
	current->work(current->argument);
	current->done = true;
	return NULL;
}

struct task *task_start(void (*work)(void *argument), void *argument, unsigned int seconds)
{
	struct task *task = new0(struct task);
	int error;

	task->work = work;
	task->argument = argument;
	task->ticks_left = to_ticks(seconds);
	error = pthread_create(&task->thread, NULL, run, task);
	if (error)
		give_up("Cannot start a thread: %s.", strerror(error));
	vec_append(&running, task);
	return task;
}

bool task_finish(struct task *task)
{
	while (!task->done && !task->abandoned) {
		struct task *each;

		usleep(TICK_USEC);
		vec_for_each(each, &running)
			if (!each->done && --each->ticks_left < 0)
				each->abandoned = true;
	}
	vec_remove(&running, task);
	if (task->abandoned)
		return false;
	pthread_join(task->thread, NULL);
	free(task);
	return true;
}
