/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What has lately been announced, with repeats folded together, and how well it can be heard. */
#ifndef GPULINK_ANNOUNCEMENTS_H
#define GPULINK_ANNOUNCEMENTS_H

#include "model/announcement.h"
#include "model/trace-record.h"
#include "base/util.h"

/* How long after a fault its consequences may appear. A switch's port takes 12 s. */
#define INCIDENT_NS (60 * NSEC_PER_SEC)

/* Readers confirm a drop within about 20 ms. This limit is for a second read that hangs. */
#define MAX_SETTLING_NS (500 * NSEC_PER_MSEC)

/* The kernel log, then each kind of tracepoint. */
#define CHANNELS (1 + TRACE_KINDS)

struct node;

/* When and how an announcement came. */
struct arrival {
	enum announcer announcer;
	u64 count;
	s64 age_ns;   /* not 0 only for what was logged before the daemon started */
	u64 sequence; /* in the log */
};

struct announcement_entry {
	struct announcement decoded;
	u64 count, tallied;
	u64 burst[ANNOUNCERS];	 /* what each source has counted of the present run */
	unsigned int announcers; /* bits */

	/* Of the latest */
	s64 received_ns;
	s64 logged_ns; /* no two are equal, so it gives their order */
	u64 usec;
	bool backlog; /* it was logged before the daemon started */
	bool old;     /* and so long before that the readers know better how things stand */

	/* Until it is judged */
	bool pending;
	bool unsampled;
	s64 pending_since_ns, sampled_ns;
	u64 sequence; /* of its first record in the log, or U64_MAX */

	u64 incident; /* in which an event has told of it */
	bool retired; /* that is over, so it explains nothing more */
};

struct tally {
	char device[GL_ID_SIZE];
	const struct topic *topic;
	u64 count;
};

struct channel {
	const char *status; /* as in struct coverage */
	char detail[2 * GL_TEXT_SIZE];
};

struct announcements {
	struct vec recent;  /* of struct heard, oldest first */
	struct vec tallies; /* since the daemon started */
	s64 last_logged_ns;
	bool first_run;	  /* the store was new */
	u64 log_position; /* the sequence number of the log's next record */
	u64 dropped[ANNOUNCERS];
	struct channel channels[CHANNELS];
};

/* What an announcement is about. For a switch's port it is the GPU on that port. */
struct target {
	struct device *device; /* NULL if it is none of ours */
	struct link *link;
};

const char *announcer_name(enum announcer announcer);
const char *meaning_name(enum meaning meaning);
const char *channel_name(unsigned int channel);

static inline enum meaning meaning_of(const struct announcement_entry *entry)
{
	return entry->decoded.diagnosis->meaning;
}

void announcements_take(struct node *node, const struct announcement *decoded,
			const struct arrival *arrival);
/* The time by which a pending announcement is judged, even without the sample that it waits for. */
s64 announcement_deadline_ns(const struct announcement_entry *entry);
struct tally *announcements_find_tally(const struct announcements *announcements,
				       const char *device, const struct topic *topic);
bool announcements_pending(const struct announcements *announcements);

/* Forgets those that concern no device of ours, and counts the others. */
void announcements_count_and_prune(struct node *node);

struct target announcement_target(const struct node *node, const struct announcement *decoded);

/* Whether @address is an end of a PCIe link. */
bool link_has_port(const struct link *link, const char *address);

void announcements_release(struct announcements *announcements);

#endif
