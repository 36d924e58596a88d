/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A capture is what the real readers have asked for. They run over a host that
 * notes each answer, and the way that led to it, in a tree.
 */
#pragma once

#include <pthread.h>

#include "base/util.h"

enum entry_type {
	ENTRY_DIRECTORY,
	ENTRY_LINK,
	ENTRY_FILE
};

struct entry {
	char *path; /* from the root, and through no symlink */
	enum entry_type type;
	char *data; /* a link's text, or a file's content; with a NUL after it */
	size_t size;
	int error;	      /* of a file's last read, as a negative errno */
	unsigned int reading; /* reads that have not returned */
};

/* Covers the tree and its entries. */
extern pthread_mutex_t tree_lock;
/* By path, so that a directory comes before what it holds. */
extern struct vec tree;

/* Finds or creates. */
struct entry *tree_get(const char *path, enum entry_type type);
void entry_set(struct entry *entry, const void *data, size_t size);
/* A negative errno if the file could not be read; -ETIMEDOUT if it is still being read. */
int entry_error(const struct entry *entry);
/* Returns 0, or a negative errno and the entry that could not be written. */
int tree_write(int directory_fd, const struct entry **ret_failed);

/* Replaces serial numbers and UUIDs, each by the same number wherever it stands. */
void tree_mask(void);

/* Returns a descriptor of @sysroot/sys, or a negative errno. */
int recorder_open(const char *sysroot);
/* Reads a file by its path from the root, as gl_host_read_at() does. */
int recorder_read(const char *path, void *buf, size_t size, u32 offset);
/* From now on, only the files that identify this device are read. */
void recorder_restrict(const char *address);
bool recorder_is_restricted(const char *address);
