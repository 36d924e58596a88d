// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/last-boot.h"

/* A counter that starts anew is unlikely to reach just above so large a reading by chance. */
#define MIN_READING 1000
#define MAX_EXCESS(reading) ((reading) / 10)

struct last_boot {
	u64 raw[GL_COUNTERS];
};

static DEFINE_STATE(last_boot, link)

void link_remember_last_boot(struct link *link)
{
	for_each_counter(counter, &link->counters) {
		u64 raw = link->counters.raw[counter];

		if (raw == GL_ABSENT || raw < MIN_READING)
			continue;
		last_boot(link)->raw[counter] = raw;
		link->has_last_boot = true;
	}
}

void link_resume_counter(struct link *link, unsigned int counter)
{
	struct counters *counters = &link->counters;
	u64 raw = link->seen.counters[counter], before;

	if (!link->has_last_boot || raw == GL_ABSENT || counters->raw[counter] != GL_ABSENT)
		return;
	before = last_boot(link)->raw[counter];
	last_boot(link)->raw[counter] = 0;
	if (!before || raw < before || raw - before > MAX_EXCESS(before))
		return;
	/* As a first reading, which is not judged. */
	counters_fold(counters, counter, raw - before, FOLD_CONTINUE);
	counters->raw[counter] = raw;
}
