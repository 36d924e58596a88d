/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeps the history within its limits. */
#pragma once

#include "history/database.h"

/* Sums up the days that are over, and drops old minutes. Does little until @today changes. */
void thin_file(struct database *database, u64 today);
/* Drops the file's oldest notes and jobs, of the kinds that are being added from memory. */
void thin_lists(struct database *database);
/* For what cannot be moved to the file. */
void thin_memory(struct database *database);
