/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include "model/node.h"

/* The warning of any diagnosis with a hot part. It lasts until all such parts have cooled. */
#define HOT_REASON "switch-hot"
#define HOT_ACTION "Check the node's cooling: a hot switch slows its links."

/* A driver failed to open a device. It tries again, and logs no success, so a read ends this. */
extern const struct diagnosis start_failed;

/* Whether @entry is about the heat of a part, and a later message says otherwise. */
bool heat_has_changed_since(const struct node *node, const struct announcement_entry *entry);

/* Whether the vendor's reader has read the links of @device after @since_ns. */
bool device_was_read_since(const struct device *device, s64 since_ns);

/* Whether a message about a reset, or about a whole driver, covers @device. */
bool announcement_applies_to(const struct node *node, const struct announcement_entry *reset,
			     const struct device *device);

/* When the device was last seen to be reset or, if @in_place, to recover at all; 0 if never. */
s64 last_recovery_ns(const struct node *node, const struct device *device, bool in_place);
s64 last_reset_ns(const struct node *node, const struct device *device);

/* A device has one warning at a time. This closes one that would take @warning along as it ends. */
void make_way_for_warning(struct node *node, const struct device *device,
			  const struct diagnosis *warning);

/* Closes the driver errors of @device that are over. Call once the messages are judged. */
void judge_recovery(struct node *node, struct device *device);
