/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One port of a device: its stored record, its latest reading, and what the judge has found. */
#ifndef GPULINK_MODEL_LINK_H
#define GPULINK_MODEL_LINK_H

#include "model/device.h"

enum link_health {
	LINK_UNKNOWN,
	LINK_OK,
	LINK_UNUSED,
	LINK_TRAINING,
	LINK_DEGRADED,
	LINK_FLAPPING,
	LINK_FAILED,
};

struct link_record {
	char device[GL_ID_SIZE], name[GL_NAME_SIZE];
	u32 reader, type;
	u32 expected;
	char peer_device[GL_ID_SIZE], peer_link[GL_NAME_SIZE];
	u32 peer_kind;
	u32 witnesses;
	u32 accepted;		    /* as it is, whatever the witnesses say */
	u32 best_width, best_speed; /* that it has been seen at, or was accepted at */
	u64 best_bandwidth;
	u32 former_width, former_speed; /* what was expected before that was accepted */
	u64 former_bandwidth;
	char likely_peer[GL_ID_SIZE]; /* while it is down and the driver names no peer */
	u32 slow_under_load;	      /* so a lower speed at idle does not mean that all is well */
	u32 flaps;		      /* drops in the present run of them */
	u64 flapped_usec;
	u64 last_down_usec; /* wall clock */

	/* Whose raw counters the totals include */
	u64 instance;
	u64 slot_order;

	s64 last_up_ns;
	s64 excused_ns; /* when MIG last had it switched off */
	s64 training_until_ns;
	s64 untold_drop_ns; /* an outage that no event has accounted for yet */
};

struct link {
	struct link_record record, saved;
	char id[SUBJECT_SIZE], peer_id[SUBJECT_SIZE];
	struct device *device;
	struct gl_link seen; /* blank unless @reported */
	bool reported;	     /* in its reader's latest report */
	bool followed;	     /* in any report of this run */
	struct counters counters;

	s64 rising_since_ns; /* it has read above its best since then */

	struct link_rate baseline;
	struct link_rate firm_baseline; /* without the siblings' word */
	enum evidence evidence;
	struct device *peer, *likely_peer;
	struct link *far;
	struct link *owner; /* the end of a cable, or the copy of a shared uplink, that has its
			       problems */
	bool missing;	    /* from the driver's topology */
	s64 below_baseline_since_ns;
	s64 busy_ns;
	u32 state;
	enum link_health health;
	struct state_block *states;
};

static inline const struct gl_link_traits *link_traits(const struct link *link)
{
	return gl_link_traits(link->record.type);
}

static inline bool link_lacks_member(const struct link *link)
{
	return link->seen.flags & GPULINK_LINK_FLAGS_MEMBER_DOWN;
}

/* Its failure has been accepted, so it is not expected until it works again. */
static inline bool link_is_accepted_as_down(const struct link *link)
{
	return link->record.accepted && !link->record.expected;
}

/* The driver's word, or else the GPU that the counts charge a dead link to. May be NULL. */
static inline struct device *link_peer(const struct link *link)
{
	return link->peer ?: link->likely_peer;
}

const char *link_health_name(enum link_health health);
/* "4.0"; empty if it is not known. */
const char *link_version(const struct link *link, char buffer[GL_NAME_SIZE]);
#define BER_TEXT_SIZE 16
const char *ber_text(u32 ber, char buffer[BER_TEXT_SIZE]);
/* Adds to the baseline what a report has just shown of the link. */
void link_learn(struct node *node, struct link *link);
void link_learn_use(struct link *link);

#endif
