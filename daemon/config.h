/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_CONFIG_H
#define GPULINK_CONFIG_H

#include <gpulink/base.h>

#define DEFAULT_CONFIG_FILE SYSCONFDIR "/gpulink/gpulinkd.conf"

enum source_kind {
	SOURCE_AUTO,
	SOURCE_KERNEL,
	SOURCE_DIRECT
};

struct config {
	u32 source;
	u32 slot_order;
	s64 interval_ns;
	s64 grace_ns;
	char *state_dir; /* NULL: the default; empty: none */
	char *textfile;	 /* likewise */

	/* From the command line only */
	const char *sysroot;
	bool user_bus;
};

const char *source_kind_name(u32 kind);

void config_init(struct config *config);
void config_release(struct config *config);

/* Returns NULL, or the cause of a refusal, which the caller frees. */
char *config_set(struct config *config, const char *section, const char *key, const char *value);

/* Reads @path, or the default file if there is one. Returns NULL or a message, likewise. */
char *config_load(struct config *config, const char *path);

#endif
