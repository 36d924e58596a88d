// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/reputation.h"

void reputation_add_outage(struct reputation *reputation, u64 usec)
{
	if (reputation->outages == MAX_OUTAGES)
		reputation_remove_outage(reputation, 0);
	reputation->outage_usec[reputation->outages++] = usec;
}

void reputation_remove_outage(struct reputation *reputation, unsigned int index)
{
	reputation->outages--;
	memmove(&reputation->outage_usec[index], &reputation->outage_usec[index + 1],
		(reputation->outages - index) * sizeof(u64));
}

void reputation_clear(struct reputation *reputation)
{
	*reputation = (struct reputation){
		.outage_state = reputation->outage_state,
		.well_since_ns = reputation->well_since_ns,
		.began_well = reputation->began_well,
	};
}

void reputation_merge(struct reputation *stored, const struct reputation *live)
{
	u64 last_usec = stored->outages ? stored->outage_usec[stored->outages - 1] : 0;

	/* The first outage that the live node saw may be the one that the store left open. */
	for (unsigned int i = stored->outage_state && !live->began_well; i < live->outages; i++)
		if (live->outage_usec[i] > last_usec)
			reputation_add_outage(stored, live->outage_usec[i]);
	stored->outage_state = stored->outage_state ?: live->outage_state;
	stored->condemned |= live->condemned;
	stored->disproofs |= live->disproofs;
}
