/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* To the journal when standard error is connected to it, otherwise to standard error. */
#ifndef GPULINK_LOG_H
#define GPULINK_LOG_H

#include <syslog.h>

#include <gpulink/base.h>

void log_open(void);

/* @fields are further journal fields, "NAME=value". */
void log_structured(int priority, const char *message, char *const *fields, unsigned int n_fields);

/* Returns @error, a negative errno or 0, which %m in @format stands for. */
__printf(3, 4) int log_full(int priority, int error, const char *format, ...);

#define log_error(...) log_full(LOG_ERR, 0, __VA_ARGS__)
#define log_warning(...) log_full(LOG_WARNING, 0, __VA_ARGS__)
#define log_info(...) log_full(LOG_INFO, 0, __VA_ARGS__)
#define log_error_errno(error, ...) log_full(LOG_ERR, error, __VA_ARGS__)
#define log_warning_errno(error, ...) log_full(LOG_WARNING, error, __VA_ARGS__)

#endif
