/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Recent announcements, with repeats merged, and the status of their sources. */
#pragma once

#include "base/util.h"
#include "model/announcement.h"
#include "model/trace-record.h"
#include "model/coverage.h"

/* How long after a fault its consequences may appear. A switch's port takes 12 s. */
#define INCIDENT_NS (60 * NSEC_PER_SEC)

/* Readers confirm a drop within about 20 ms. This limit is for a second read that hangs. */
#define MAX_SETTLING_NS (500 * NSEC_PER_MSEC)

/* The kernel log, then each kind of tracepoint. */
#define CHANNELS (1 + TRACE_KINDS)

struct node;

/* How and when an announcement arrived. */
struct arrival {
	enum announcer announcer;
	u64 count;
	s64 age_ns;   /* 0 unless it was logged before the daemon started */
	u64 sequence; /* in the log */
};

struct announcement_entry {
	struct announcement decoded;
	u64 count, tallied;
	u64 burst[ANNOUNCERS];	 /* each source's count in the current burst */
	unsigned int announcers; /* bit mask of the sources that have reported it */

	/* The latest occurrence */
	s64 received_ns;
	s64 logged_ns; /* unique, so it also orders the entries */
	u64 usec;
	bool backlog; /* it was logged before the daemon started */
	bool old;     /* logged so long ago that the readers' samples take precedence */

	/* Used until the entry has been judged */
	bool pending;
	bool unsampled;
	s64 pending_since_ns, sampled_ns;
	u64 sequence; /* of its first record in the log, or U64_MAX */

	/* For errors that no reader counts */
	u64 counted;
	s64 uncounted_since_ns;

	u64 incident; /* of the event that reported it, or 0 */
	bool retired; /* its incident is over, so it cannot be a cause any more */
};

/* An announcement that waits for the timeline. In a storm it stands for its repeats too. */
struct occurrence {
	struct announcement decoded;
	u64 count;
	s64 first_ns, last_ns; /* when it was logged */
	u64 sequence;	       /* of its last record, if that is of the backlog; else U64_MAX */
};

struct tally {
	char device[GL_ID_SIZE];
	const struct topic *topic;
	u64 count;
};

struct announcements {
	struct vec recent;  /* of struct announcement_entry, oldest first */
	struct vec tallies; /* of struct tally, since the daemon started */
	struct vec unnoted; /* of struct occurrence, oldest first */
	s64 last_logged_ns;
	bool first_run;	  /* the store was new */
	u64 log_position; /* the sequence number of the log's next record */
	u64 dropped[ANNOUNCERS];
	struct coverage channels[CHANNELS];
};

/* What an announcement is about. For a switch's port it is the GPU on that port. */
struct target {
	struct device *device; /* NULL if the device is not watched */
	struct link *link;
};

const char *announcer_name(enum announcer announcer);
const char *meaning_name(enum meaning meaning);
const char *channel_name(unsigned int channel);

static inline enum meaning meaning_of(const struct announcement_entry *entry)
{
	return entry->decoded.diagnosis->meaning;
}

/* Whether one is a repeat of the other. Their texts may differ. */
bool announcements_equal(const struct announcement *a, const struct announcement *b);
void announcements_take(struct node *node, const struct announcement *decoded,
			const struct arrival *arrival);
struct tally *announcements_find_tally(const struct announcements *announcements,
				       const char *device, const struct topic *topic);
bool announcements_pending(const struct announcements *announcements);
/* Drops announcements about unwatched or excluded devices, and tallies the rest. */
void announcements_count_and_prune(struct node *node);
void announcements_release(struct announcements *announcements);

/* When a pending announcement is judged even if its sample has not arrived. */
s64 announcement_deadline_ns(const struct announcement_entry *entry);
struct target announcement_target(const struct node *node, const struct announcement *decoded);
bool reset_was_just_announced(const struct node *node, const struct device *device);
/* Whether @address is an end of a PCIe link. */
bool link_has_port(const struct link *link, const char *address);
