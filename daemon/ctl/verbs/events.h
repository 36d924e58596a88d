/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the listing of events shares with --follow. */
#ifndef GPULINK_CTL_EVENTS_H
#define GPULINK_CTL_EVENTS_H

#include "base/json-util.h"

struct filter {
	u64 since_usec, until_usec, incident, lines;
	struct vec subjects;
};

bool filter_matches(const struct filter *filter, json_object *event);
/* @incidents maps the ids of problems to their incidents, for recoveries that name none. */
void note_incident(json_object *incidents, json_object *event);

struct follower {
	const struct filter *filter;
	json_object *incidents;
	char *store_id;
	u64 last_sequence, last_usec;
	bool restarted;
};

void follower_release(struct follower *follower);
/* Signals are handled only in follow(), so those that come during the listing wait their turn. */
bool follower_subscribe(struct follower *follower);
void print_followed(json_object *event);
/* Returns the exit status. */
int follow(struct follower *follower);

#endif
