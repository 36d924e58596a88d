/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Events as entries of the journal. */
#pragma once

#include "model/event.h"

void event_log(const struct event *event);
