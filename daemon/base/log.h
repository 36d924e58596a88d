/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Logs to the journal if standard error is connected to it, otherwise to standard error. */
#pragma once

#include <syslog.h>

#include <gpulink/base.h>

void log_open(void);

/* @fields are further journal fields, "NAME=value". */
typedef void log_writer(int priority, const char *message, char *const *fields,
			unsigned int n_fields);

log_writer log_structured;

/* Writes a message out. Blocks for as long as the journal or standard error does. */
log_writer log_write;

/* Puts @writer between log_structured() and log_write(). */
void log_divert(log_writer *writer);

/* Returns @error, which is a negative errno or 0. %m in @format expands to its text. */
__printf(3, 4) int log_full(int priority, int error, const char *format, ...);

#define log_error(...) log_full(LOG_ERR, 0, __VA_ARGS__)
#define log_warning(...) log_full(LOG_WARNING, 0, __VA_ARGS__)
#define log_info(...) log_full(LOG_INFO, 0, __VA_ARGS__)
#define log_error_errno(error, ...) log_full(LOG_ERR, error, __VA_ARGS__)
#define log_warning_errno(error, ...) log_full(LOG_WARNING, error, __VA_ARGS__)
