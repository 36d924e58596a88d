/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What is held against a device, a link or a path until it is proven or replaced. */
#pragma once

#include "config/config.h"

/* How a part failed a verification, from least to worst. The values are stored. */
enum disproof {
	DISPROOF_SLOW,
	DISPROOF_NO_SHARE,
	DISPROOF_ERRORS,
	DISPROOF_DROPPED,
	DISPROOF_NO_PEER_ACCESS,
	DISPROOF_CORRUPT,
	DISPROOF_COPY_FAILED,
};

/* Whether the part is in an outage. The values are stored. */
enum outage_state {
	OUTAGE_NONE,
	OUTAGE_COUNTED,
	OUTAGE_NOT_COUNTED,
};

struct reputation {
	u64 outage_usec[MAX_OUTAGES]; /* when each began, in the order of counting */
	u32 outages;
	u32 outage_state;
	u32 condemned; /* it has had too many outages */
	u32 disproofs; /* a bit for each enum disproof */

	/* Not stored */
	s64 well_since_ns; /* during an outage: since when it has worked again */
	bool began_well;   /* it was seen working before its first outage */
};

static inline bool reputation_is_clean(const struct reputation *reputation)
{
	return !reputation->outages && !reputation->condemned && !reputation->disproofs;
}

/* Drops the oldest if there is no room. */
void reputation_add_outage(struct reputation *reputation, u64 usec);
void reputation_remove_outage(struct reputation *reputation, unsigned int index);
/* An outage that is under way stays known, so that it is not counted again. */
void reputation_clear(struct reputation *reputation);
/* Adds what was learned in @live while @stored could not be read. */
void reputation_merge(struct reputation *stored, const struct reputation *live);
