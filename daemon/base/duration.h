/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Durations as people type them, in the configuration and for gpulinkctl. */
#pragma once

#include "base/clock.h"

/*
 * Parses "1.5h" or "1h 30min". A bare number is in units of @default_usec; if that is 0, the only
 * bare number allowed is 0. Returns NULL, or an error message to print after @text.
 */
const char *duration_from_text(const char *text, u64 default_usec, u64 *ret_usec);

/* Also true for "M", although duration_from_text() rejects it as ambiguous. */
bool duration_is_unit(const char *word);
bool duration_resembles_unit(const char *word);
