/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A vendor's library for copying. A fabric adds one by defining NAME_runtime in fabric/NAME/load/.
 */
#pragma once

#include "base/util.h"

struct identity {
	char address[32];
	char uuid[48]; /* as the daemon writes it; empty if the runtime has none to compare */
};

struct gpu_memory {
	size_t free, total;
	bool shared; /* with the host, whose own use then counts as taken */
};

/*
 * Calls return 0 or the library's error. A device is the library's number for a GPU, or for a part
 * of one. The calls below enter() act on the device that their thread has last entered.
 */
struct runtime {
	const char *name; /* in the plan */
	const char *title;
	const char *const *libraries;	     /* tried in order; ends with NULL */
	const char *const *hiding_variables; /* ends with NULL */
	const char *provider;		     /* what installs the library */
	int not_ready, out_of_memory;	     /* two of its errors */

	/* Optional. Called before any library is loaded. */
	void (*set_environment)(void);
	/* Returns the name of a function that @library lacks, or NULL. */
	const char *(*bind)(void *library);
	const char *(*error_name)(int error);
	/* Optional. What to do about an error of start() or enter(), or NULL. */
	const char *(*advice)(int error);
	int (*start)(char *version, size_t size, int *devices);
	int (*identify)(int device, struct identity *identity);
	/* Optional. Fails if the driver is too old to know. */
	int (*has_multicast)(int device, int *has);
	int (*can_access)(int device, int peer, int *can);

	int (*enter)(int device);
	int (*get_memory)(int device, struct gpu_memory *memory);
	int (*allocate)(void **buffer, size_t size);
	int (*allocate_pinned)(void **buffer, size_t size);
	int (*create_stream)(void **stream);
	int (*create_event)(void **event);
	/* Succeeds if access is enabled already. */
	int (*enable_access)(int peer);
	/* Optional, for a runtime that limits the number of peers. */
	int (*disable_access)(int peer);

	/* These three only queue their work. */
	int (*copy)(void *to, const void *from, size_t size, void *stream);
	int (*clear)(void *buffer, size_t size, void *stream);
	int (*record)(void *event, void *stream);
	int (*query)(void *event);
	int (*elapsed)(float *milliseconds, void *start, void *end);
};

/* NULL if no fabric has it. */
const struct runtime *runtime_find(const char *name);

/* Loads and starts @runtime unless that is done, or ends the program. Returns its devices. */
const struct vec *runtime_devices(const struct runtime *runtime);

/* "CUDA_ERROR_UNKNOWN. Advice." The caller frees it. */
char *runtime_explain(const struct runtime *runtime, int error);
