// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * One work item for each sampler, so that a read that hangs delays no other and
 * no second read starts behind it. A retired sampler is freed by its own work
 * item, so nobody but the module's exit ever waits for a driver.
 */
#include <linux/jiffies.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/timer.h>

#include "module.h"

struct worker {
	struct delayed_work work;
	struct gl_sampler *sampler;
	bool retired;
};

struct workqueue_struct *gpulink_queue;

static void reschedule(struct gl_sampler *sampler)
{
	struct worker *worker = sampler->host_data;
	u64 now_ns = ktime_get_boottime_ns();
	unsigned long delay = 0;

	/* Round down: the timer wheel rounds up, by 32 ms from 63 jiffies on at 250 Hz. */
	if (sampler->due_ns > now_ns)
		delay = max(nsecs_to_jiffies(sampler->due_ns - now_ns), 1UL);
	mod_delayed_work(gpulink_queue, &worker->work, delay);
}

static void take_sample(struct worker *worker)
{
	struct gl_sampler *sampler = worker->sampler;

	gl_sampler_begin(sampler, ktime_get_boottime_ns());
	mutex_unlock(&gpulink_lock);

	gl_sampler_read(sampler);

	mutex_lock(&gpulink_lock);
	if (!worker->retired)
		gl_sampler_commit(sampler, ktime_get_boottime_ns());
}

static void run_worker(struct work_struct *work)
{
	struct worker *worker = container_of(to_delayed_work(work), struct worker, work);

	mutex_lock(&gpulink_lock);
	if (!worker->retired && ktime_get_boottime_ns() >= worker->sampler->due_ns)
		take_sample(worker);
	if (!worker->retired) {
		reschedule(worker->sampler);
		mutex_unlock(&gpulink_lock);
		return;
	}
	mutex_unlock(&gpulink_lock);

	/* retire() may have queued it again while it ran. Nothing else can reach it now. */
	cancel_delayed_work(&worker->work);
	gl_sampler_free(worker->sampler);
	kfree(worker);
}

static int start(struct gl_sampler *sampler)
{
	struct worker *worker = kzalloc(sizeof(*worker), GFP_KERNEL);
	int ret;

	if (!worker)
		return -ENOMEM;
	ret = gpulink_registry_add(&sampler->report);
	if (ret) {
		kfree(worker);
		return ret;
	}

	INIT_DELAYED_WORK(&worker->work, run_worker);
	worker->sampler = sampler;
	sampler->host_data = worker;
	reschedule(sampler);
	return 0;
}

static void retire(struct gl_sampler *sampler)
{
	struct worker *worker = sampler->host_data;

	gpulink_registry_remove(&sampler->report);
	worker->retired = true;
	mod_delayed_work(gpulink_queue, &worker->work, 0);
}

static void publish(struct gl_sampler *sampler, bool changed)
{
	gpulink_registry_update(&sampler->report, changed);
}

static const struct gl_roster_ops roster_ops = {
	.start = start,
	.retire = retire,
	.reschedule = reschedule,
	.publish = publish,
};

struct gl_roster gpulink_roster = {
	.ops = &roster_ops,
	.readers = gl_portable_readers,
	.interval_ms = GL_DEFAULT_INTERVAL_MS,
};

static void check_timeouts(struct work_struct *work)
{
	mutex_lock(&gpulink_lock);
	gl_roster_check_stalls(&gpulink_roster, ktime_get_boottime_ns());
	gpulink_mirror_expire(ktime_get_boottime_ns());
	gpulink_paths_retry();
	mutex_unlock(&gpulink_lock);

	queue_delayed_work(gpulink_queue, to_delayed_work(work), round_jiffies_relative(HZ));
}

static DECLARE_DELAYED_WORK(timeout_work, check_timeouts);

int gpulink_workers_init(void)
{
	gpulink_queue = alloc_workqueue("gpulink", WQ_UNBOUND | WQ_FREEZABLE, WQ_MAX_ACTIVE);
	if (!gpulink_queue)
		return -ENOMEM;

	gpulink_roster.next_instance = get_random_u64() >> 1;
	queue_delayed_work(gpulink_queue, &timeout_work, HZ);
	return 0;
}

void gpulink_workers_exit(void)
{
	cancel_delayed_work_sync(&timeout_work);

	mutex_lock(&gpulink_lock);
	gl_roster_retire_all(&gpulink_roster);
	gpulink_mirror_delete_all();
	mutex_unlock(&gpulink_lock);

	/* Waits for the reads in progress. */
	destroy_workqueue(gpulink_queue);
}
