// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Runs the samplers. One thread takes those that are due in turn, so that a sweep
 * costs one wake-up. Before each read it sets an alarm for the next sampler, which
 * another thread answers if the read takes too long. A read that hangs therefore
 * delays no other by more than PATIENCE_NS, and no second read starts behind it.
 */
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "probe/probe.h"

#define PATIENCE_NS (2 * NSEC_PER_MSEC)
#define NEVER U64_MAX

pthread_mutex_t roster_lock = PTHREAD_MUTEX_INITIALIZER;

/* Idle threads wait in @epoll_fd, which wakes only one of them. */
static int alarm_fd, epoll_fd;
static u64 alarm_ns = NEVER;
static unsigned int n_idle;
/* Retired samplers, to be freed outside the lock: that may call a vendor's library. */
static struct gl_sampler *retired_samplers;

static void set_alarm(u64 time_ns)
{
	struct itimerspec spec = {};

	if (time_ns == alarm_ns)
		return;
	alarm_ns = time_ns;
	/* A time of 0 stops the timer. */
	if (time_ns != NEVER)
		spec.it_value = (struct timespec){ (time_t)(time_ns / NSEC_PER_SEC),
						   max((long)(time_ns % NSEC_PER_SEC), 1L) };
	timerfd_settime(alarm_fd, TFD_TIMER_ABSTIME, &spec, NULL);
}

static struct gl_sampler *first_in_line(void)
{
	struct gl_sampler *sampler, *first = NULL;

	gl_for_each_sampler(sampler, &roster)
		if (!sampler->reading_since_ns && (!first || sampler->due_ns < first->due_ns))
			first = sampler;
	return first;
}

static void *work(void *unused);

/* It counts as idle from now on, so that no second one is started in its stead. */
static int add_thread(void)
{
	pthread_t id;
	int ret = pthread_create(&id, NULL, work, NULL);

	if (ret)
		return -ret;
	pthread_detach(id);
	n_idle++;
	return 0;
}

/* Before anything that may block. If no thread can be had, the next read tries again. */
static void arrange_relief(void)
{
	const struct gl_sampler *next = first_in_line();

	if (!n_idle)
		add_thread();
	if (retired_samplers)
		set_alarm(0);
	else
		set_alarm(next ? next->due_ns + PATIENCE_NS : NEVER);
}

static void add_retired(struct gl_sampler *sampler)
{
	struct host_state *host = sampler->host_data;

	host->next_retired = retired_samplers;
	retired_samplers = sampler;
}

static void free_retired(void)
{
	struct gl_sampler *sampler = retired_samplers;
	struct host_state *host = sampler->host_data;

	retired_samplers = host->next_retired;
	arrange_relief();
	pthread_mutex_unlock(&roster_lock);
	gl_sampler_free(sampler);
	free(host);
	pthread_mutex_lock(&roster_lock);
}

static void take_sample(struct gl_sampler *sampler, u64 now_ns)
{
	const struct host_state *host = sampler->host_data;

	gl_sampler_begin(sampler, now_ns);
	arrange_relief();
	pthread_mutex_unlock(&roster_lock);

	gl_sampler_read(sampler);

	pthread_mutex_lock(&roster_lock);
	if (host->retired)
		add_retired(sampler);
	else
		gl_sampler_commit(sampler, clock_ns(CLOCK_BOOTTIME));
}

/* Returns when there is more to do. */
static u64 do_what_is_due(void)
{
	for (;;) {
		struct gl_sampler *sampler = first_in_line();
		u64 now_ns = clock_ns(CLOCK_BOOTTIME);

		if (retired_samplers)
			free_retired();
		else if (sampler && sampler->due_ns <= now_ns)
			take_sample(sampler, now_ns);
		else
			return sampler ? sampler->due_ns : NEVER;
	}
}

static void *work(void *unused)
{
	for (;;) {
		struct epoll_event event;

		if (epoll_wait(epoll_fd, &event, 1, -1) < 1)
			continue;
		pthread_mutex_lock(&roster_lock);
		n_idle--;
		/* It has rung, or been set anew meanwhile. Either way it is set again below. */
		alarm_ns = NEVER;
		set_alarm(do_what_is_due());
		send_postponed();
		n_idle++;
		pthread_mutex_unlock(&roster_lock);
	}
	return NULL;
}

static void reschedule(struct gl_sampler *sampler)
{
	set_alarm(min(alarm_ns, sampler->due_ns));
}

static int start(struct gl_sampler *sampler)
{
	sampler->host_data = calloc(1, sizeof(struct host_state));
	if (!sampler->host_data)
		return -ENOMEM;
	reschedule(sampler);
	return 0;
}

static void retire(struct gl_sampler *sampler)
{
	struct host_state *host = sampler->host_data;

	send_report(&sampler->report, GPULINK_CMD_REPORT_DELETE_NTF);
	host->retired = true;
	if (sampler->reading_since_ns)
		return;
	add_retired(sampler);
	set_alarm(0);
}

static const struct gl_roster_ops roster_ops = {
	.start = start,
	.retire = retire,
	.reschedule = reschedule,
	.publish = publish_report,
};

struct gl_roster roster = { .ops = &roster_ops };

int threads_start(void)
{
	struct epoll_event edges = { .events = EPOLLIN | EPOLLET };

	alarm_fd = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC);
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (alarm_fd < 0 || epoll_fd < 0 || epoll_ctl(epoll_fd, EPOLL_CTL_ADD, alarm_fd, &edges))
		return -errno;
	return add_thread();
}
