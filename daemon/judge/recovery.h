/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include "model/node.h"

/* Whether a message about a reset, or about a whole driver, covers @device. */
bool announcement_applies_to(const struct node *node, const struct announcement_entry *reset,
			     const struct device *device);

/* When the device was last seen to be reset or, if @in_place, to recover at all; 0 if never. */
s64 last_recovery_ns(const struct node *node, const struct device *device, bool in_place);
s64 last_reset_ns(const struct node *node, const struct device *device);

/* Closes the driver errors of @device that are over. Call once the messages are judged. */
void judge_recovery(struct node *node, struct device *device);
