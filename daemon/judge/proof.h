/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a verification has shown of a device, a link or a path. Call judge() afterwards. */
#pragma once

#include "model/node.h"

/* The stable reason code of its verify-failed problem. */
const char *disproof_code(enum disproof disproof);
bool disproof_is_critical(enum disproof disproof);

/* Whether the subject has failed a verification in this way, and has not been forgiven. */
bool proof_has_failed(const struct node *node, const char *subject, enum disproof disproof);

/* Latches a verify-failed problem, unless the subject has one that is as bad. */
void proof_fail(struct node *node, const char *subject, enum disproof disproof,
		const char *message);

/*
 * Ends the failed verification, the repeated outages and the flapping of exactly this subject, and
 * restarts their counts. A link stands for both ends of its cable, and a device for none of its
 * links.
 */
void proof_pass(struct node *node, const char *subject);
