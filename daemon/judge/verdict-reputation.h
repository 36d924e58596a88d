/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A device, a cable, a path or the baseboard, as something that has a reputation. */
#pragma once

#include "model/node.h"

struct reputation_part {
	const char *id;
	struct reputation *reputation; /* NULL if there is no such part */
	/* One of these is set, except for the baseboard */
	struct device *device;
	struct link *link;
	struct path *path;
};

struct reputation_part part_of_device(struct device *device);
struct reputation_part part_of_link(struct link *link);
struct reputation_part part_of_path(struct path *path);
struct reputation_part part_of_baseboard(const struct node *node);
/* A link is taken at the end that holds its cable's problems, and the node as its baseboard. */
struct reputation_part reputation_part_find(const struct node *node, const char *subject);
void reputation_parts_call(struct node *node,
			   void (*call)(struct node *node, const struct reputation_part *part));
/* Call after each change of what is stored. */
void reputation_changed(struct node *node, const struct reputation_part *part);
/* Clears the reputation and closes its problems. @why completes a sentence about the part. */
void reputation_forgive(struct node *node, const struct reputation_part *part, const char *reason,
			const char *why);

/* What to do about a repeated-outages or verify-failed problem. */
const char *reputation_action(const struct node *node, const struct event *problem);
/* Opens and closes the part's verify-failed problem to fit its reputation. @message may be NULL. */
void reputation_raise_disproof(struct node *node, const struct reputation_part *part,
			       const char *message);
/* Gives the end of a cable that holds its problems the reputation that the other end has brought.
 */
void reputations_join_cables(struct node *node);
/* A step of the judge: opens and closes problems to fit the reputations. */
void judge_reputations(struct node *node);
