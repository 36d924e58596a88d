/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Events as entries of the journal. */
#ifndef GPULINK_OUTPUT_JOURNAL_H
#define GPULINK_OUTPUT_JOURNAL_H

#include "model/event.h"

void event_log(const struct event *event);

#endif
