/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finding the database in the state directory, making it, and reading one that takes no write. */
#ifndef GPULINK_STORE_FILE_H
#define GPULINK_STORE_FILE_H

#include "store/db.h"

/* After the start only the store's thread uses it. */
struct store_file {
	char *directory;
	int lock_fd;
	sqlite3 *db;   /* the file, a copy of it in memory, or NULL */
	char *trouble; /* as last logged */
};

enum opening {
	OPENING_FAILED,
	OPENING_TAKEN, /* by another daemon */
	OPENING_TOO_NEW,
	OPENING_COPIED, /* it cannot be written, but has been read */
	OPENING_DONE,
};

/*
 * May be tried until it is done, and makes a copy only once. With a copy or the file it has
 * loaded @node, which was empty. A database that is missing or damaged is made, as @new_id.
 */
enum opening store_file_open(struct store_file *file, const char *new_id, struct node *node);
void store_file_close(struct store_file *file);

void store_id_generate(char id[GL_TEXT_SIZE]);

#endif
