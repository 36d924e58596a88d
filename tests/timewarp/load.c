// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <math.h>

#include <gpulink/names.h>

#include "model/reports.h"

#include "load.h"

#define PACKET_BYTES 1024
#define FEC_BLOCK_BYTES 640
/* The daemon judges and saves far more often, which would take long and store no more. */
#define MINUTES_PER_SAVE 60

struct minute {
	double use; /* of the bandwidth, give or take a quarter on each link */
	bool noisy;
	unsigned int links;
};

static double between(double low, double high)
{
	static unsigned short seed[3] = { 1 };

	return low + (high - low) * erand48(seed);
}

static u64 around(double mean)
{
	return (u64)(mean * between(0.5, 1.5) + between(0, 1));
}

static u64 traffic(const struct gl_link *link, unsigned int counter, double use)
{
	u64 bytes = (u64)((double)link->bandwidth * 60 * use * between(0.75, 1.25));
	/* Hardware that counts packets counts words, and other hardware KiB. */
	u64 unit = link->counters[GL_COUNTER(TRANSMIT_PACKETS)] == GL_ABSENT ? 1024 : 4;

	if (counter == GL_COUNTER(TRANSMIT_PACKETS) || counter == GL_COUNTER(RECEIVE_PACKETS))
		return bytes / PACKET_BYTES;
	return bytes - bytes % unit;
}

static u64 congestion(unsigned int counter)
{
	switch (counter) {
	case GL_COUNTER(ACK_TIMEOUTS):
		return around(2);
	case GL_COUNTER(RETRANSMISSIONS):
	case GL_COUNTER(SEQUENCE_ERRORS):
	case GL_COUNTER(OUT_OF_SEQUENCE):
		return around(200);
	default:
		return around(50000);
	}
}

/* Blocks are sent with or without traffic. Each further wrong symbol is far less likely. */
static u64 fec_blocks(const struct gl_link *link, unsigned int symbols)
{
	return around((double)link->bandwidth * 60 / FEC_BLOCK_BYTES * pow(1e-3, symbols));
}

static u64 growth(const struct gl_link *link, unsigned int counter, const struct minute *minute)
{
	switch (gl_counter_class(counter)) {
	case GL_CLASS_TRAFFIC:
		return traffic(link, counter, minute->use);
	case GL_CLASS_CONGESTION:
		return congestion(counter);
	case GL_CLASS_HISTOGRAM:
		return fec_blocks(link, counter - GL_COUNTER(FEC_BIN0)) + minute->noisy;
	case GL_CLASS_ERRORS:
		if (minute->noisy)
			return counter == GL_COUNTER(LINK_DOWNED) ? 0 : around(500);
		if (minute->links % 10 == 0 && gl_counter_grade(counter) == GL_GRADE_CORRECTED)
			return around(3);
		return 0;
	default:
		return 0;
	}
}

static void load_report(struct gl_report *report, struct minute *minute)
{
	struct gl_link *link;

	gl_for_each_link(link, report) {
		minute->links++;
		for (unsigned int counter = 1; counter < GL_COUNTERS; counter++)
			if (link->counters[counter] != GL_ABSENT)
				link->counters[counter] += growth(link, counter, minute);
	}
}

void load_add_minute(struct node *node, bool noisy)
{
	struct minute minute = { .use = between(0.2, 0.8), .noisy = noisy };
	static unsigned int minutes;
	struct device *device;

	vec_for_each(device, &node->devices)
		for (unsigned int reader = 0; reader <= GL_READER_MAX; reader++)
			load_report(&device->feeds[reader].report, &minute);
	node_apply_feeds(node);
	node->save_soon |= ++minutes % MINUTES_PER_SAVE == 0;
}
