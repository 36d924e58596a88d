/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The database's tables, as the steps that build them. */
#pragma once

#define SCHEMA_VERSION 3

/* Step n takes a database from version n to n + 1. A step that has been released never changes. */
extern const char *const migrations[SCHEMA_VERSION];
