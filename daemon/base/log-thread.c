// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A caller waits until its message is written, so that a crash loses none. After one such wait has
 * timed out, callers do not wait again until the thread has emptied the queue.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/log-thread.h"
#include "base/log.h"
#include "base/privileges.h"

#define MAX_WAITING 1000
#define WRITE_TIMEOUT_NS (100 * NSEC_PER_MSEC)
#define FLUSH_TIMEOUT_NS (2 * NSEC_PER_SEC)

/* One allocation: the strings follow @fields. */
struct entry {
	STAILQ_ENTRY(entry) link;
	int priority;
	char *message;
	unsigned int n_fields;
	char *fields[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* protects the variables below */
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER, caught_up = PTHREAD_COND_INITIALIZER;
static STAILQ_HEAD(, entry) waiting = STAILQ_HEAD_INITIALIZER(waiting);
static unsigned int n_waiting, n_lost;
static bool stalled;

/* Returns NULL when out of memory. It cannot use must(), which logs. */
static struct entry *new_entry(int priority, const char *message, char *const *fields,
			       unsigned int n_fields)
{
	size_t size = sizeof(struct entry) + strlen(message) + 1;
	struct entry *entry;
	char *end;

	for (unsigned int i = 0; i < n_fields; i++)
		size += sizeof(char *) + strlen(fields[i]) + 1;
	entry = malloc(size);
	if (!entry)
		return NULL;

	entry->priority = priority;
	entry->n_fields = n_fields;
	entry->message = (char *)&entry->fields[n_fields];
	end = stpcpy(entry->message, message);
	for (unsigned int i = 0; i < n_fields; i++) {
		entry->fields[i] = end + 1;
		end = stpcpy(entry->fields[i], fields[i]);
	}
	return entry;
}

static void wait_until_written(s64 timeout_ns)
{
	s64 until_ns = clock_ns(CLOCK_MONOTONIC) + timeout_ns;
	const struct timespec until = { until_ns / NSEC_PER_SEC, until_ns % NSEC_PER_SEC };

	while (n_waiting && !stalled)
		stalled = pthread_cond_clockwait(&caught_up, &lock, CLOCK_MONOTONIC, &until) &&
			  n_waiting;
}

static void enqueue(int priority, const char *message, char *const *fields, unsigned int n_fields)
{
	struct entry *entry = new_entry(priority, message, fields, n_fields);

	pthread_mutex_lock(&lock);
	if (entry && n_waiting < MAX_WAITING) {
		STAILQ_INSERT_TAIL(&waiting, entry, link);
		n_waiting++;
		pthread_cond_signal(&has_work);
		wait_until_written(WRITE_TIMEOUT_NS);
	} else {
		free(entry);
		n_lost++;
	}
	pthread_mutex_unlock(&lock);
}

static void log_dropped_count(unsigned int count)
{
	char message[96];

	snprintf(message, sizeof(message), "%u messages were dropped while the log did not answer.",
		 count);
	log_write(LOG_WARNING, message, NULL, 0);
}

static void write_next(void)
{
	struct entry *entry = STAILQ_FIRST(&waiting);
	unsigned int lost = n_waiting == 1 ? n_lost : 0;

	STAILQ_REMOVE_HEAD(&waiting, link);
	n_lost -= lost;
	pthread_mutex_unlock(&lock);

	log_write(entry->priority, entry->message, entry->fields, entry->n_fields);
	if (lost)
		log_dropped_count(lost);

	pthread_mutex_lock(&lock);
	free(entry);
	if (!--n_waiting) {
		stalled = false;
		pthread_cond_broadcast(&caught_up);
	}
}

static void *work(void *unused)
{
	privileges_drop_in_thread();
	pthread_mutex_lock(&lock);
	for (;;) {
		if (n_waiting)
			write_next();
		else
			pthread_cond_wait(&has_work, &lock);
	}
	return NULL;
}

bool log_thread_has_room(void)
{
	bool has_room;

	pthread_mutex_lock(&lock);
	/* Leave a margin, since another thread may log before the caller does. */
	has_room = n_waiting < MAX_WAITING / 2;
	pthread_mutex_unlock(&lock);
	return has_room;
}

bool log_thread_is_idle(void)
{
	bool idle;

	pthread_mutex_lock(&lock);
	idle = !n_waiting;
	pthread_mutex_unlock(&lock);
	return idle;
}

void log_thread_flush(void)
{
	pthread_mutex_lock(&lock);
	stalled = false;
	wait_until_written(FLUSH_TIMEOUT_NS);
	pthread_mutex_unlock(&lock);
}

void log_thread_start(void)
{
	sigset_t all, before;
	pthread_t thread;

	/* The event loop takes signals from a signalfd, so no thread may accept them. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, work, NULL) == 0) {
		pthread_setname_np(thread, "log");
		pthread_detach(thread);
		atexit(log_thread_flush);
		log_divert(enqueue);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}
