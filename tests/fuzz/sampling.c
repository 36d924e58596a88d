// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The real roster, samplers and tracker around one reader. The first line of the
 * input is the number of the allocation that fails, or 0, and the devices to read
 * unless the reader finds its own.
 */
#include "probe/probe.h"
#include "fuzz.h"
#include "portable/sysfs/pci.h"

#define MAX_DEVICES 2

struct gl_roster roster;
pthread_mutex_t roster_lock = PTHREAD_MUTEX_INITIALIZER;

static int start(struct gl_sampler *sampler)
{
	return 0;
}

static void reschedule(struct gl_sampler *sampler)
{
}

static void publish(struct gl_sampler *sampler, bool changed)
{
	unsigned int countdown = fail_allocation(0);

	if (changed)
		require_sendable(&sampler->report);
	fail_allocation(countdown);
}

static const struct gl_roster_ops ops = { start, gl_sampler_free, reschedule, publish };

static void enlist(const struct gl_reader *reader, struct gl_text line)
{
	char text[(MAX_DEVICES + 1) * GL_ID_SIZE] = {}, *rest = text;
	const char *word;

	memcpy(text, line.pos, min((size_t)(line.end - line.pos), sizeof(text) - 1));
	fail_allocation(strtoul(strsep(&rest, " "), NULL, 10));
	if (reader->scan) {
		reader->scan();
		return;
	}
	while (roster.n_samplers < MAX_DEVICES && (word = strsep(&rest, " ")))
		if (gl_pci_address_valid(word))
			gl_roster_found(&roster, word, GPULINK_KIND_GPU, reader->driver ?: "", 0);
}

void sample_input(const struct gl_reader *reader, const u8 *data, size_t size)
{
	/* A full round, a confirming one and a slow one. */
	static const u64 rounds_ms[] = { 1000, 1020, 2000 };
	const struct gl_reader *const readers[] = { reader, NULL };
	struct gl_sampler *sampler;

	roster = (struct gl_roster){ .ops = &ops, .readers = readers, .interval_ms = 250 };
	enlist(reader, host_present((struct gl_text){ (char *)data, (char *)data + size }));
	for (size_t round = 0; round < ARRAY_SIZE(rounds_ms); round++) {
		gl_for_each_sampler(sampler, &roster) {
			gl_sampler_begin(sampler, rounds_ms[round] * NSEC_PER_MSEC);
			gl_sampler_read(sampler);
			gl_sampler_commit(sampler, rounds_ms[round] * NSEC_PER_MSEC + 1);
		}
	}
	gl_roster_retire_all(&roster);
	fail_allocation(0);
}
