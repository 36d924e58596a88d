/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What an administrator can do to the model. An empty subject is the node. Run the judge after. */
#ifndef GPULINK_OPERATIONS_H
#define GPULINK_OPERATIONS_H

#include "model/node.h"

/* Takes an id in any usual spelling, a GPU's UUID or a NIC's name. False if there is no such. */
bool subject_resolve(const struct node *node, const char *text, char subject[SUBJECT_SIZE]);

/* @id is the subject, or one of its links or paths. A cable is within whatever either end is. */
bool subject_within(const char *id, const char *subject);
bool link_within(const struct link *link, const char *subject);

/* Closes the subject's latched warnings, and starts their counts anew. */
void operation_acknowledge(struct node *node, const char *subject);

/* Makes what the subject is now what is expected of it. */
void operation_accept(struct node *node, const char *subject);

/* The node as a site profile. The caller frees it. */
char *operation_export_profile(const struct node *node);

/* NULL if the node can make one. */
const char *operation_why_no_profile(const struct node *node);

#endif
