/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An administrator's commands. An empty subject is the node. Call judge() afterwards. */
#pragma once

#include "model/node.h"

/* Resolves an id in any usual spelling, a GPU's UUID or a NIC's name. False if none matches. */
bool subject_resolve(const struct node *node, const char *text, char subject[SUBJECT_SIZE]);

/* Whether @id is @subject or one of its links or paths. link_within() checks both cable ends. */
bool subject_within(const char *id, const char *subject);
bool link_within(const struct link *link, const char *subject);

/* Closes the subject's latched problems and driver errors, and resets their counts. */
void operation_acknowledge(struct node *node, const char *subject);

/* Makes the subject's present condition its baseline. */
void operation_accept(struct node *node, const char *subject);
