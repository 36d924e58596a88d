// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl/capture/capture.h"

pthread_mutex_t tree_lock = PTHREAD_MUTEX_INITIALIZER;
struct vec tree;

struct entry *tree_get(const char *path, enum entry_type type)
{
	unsigned int low = 0, high = tree.count;
	struct entry *entry;

	while (low < high) {
		unsigned int middle = (low + high) / 2;
		int order;

		entry = tree.items[middle];
		order = strcmp(entry->path, path);
		if (!order)
			return entry;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	entry = new0(struct entry);
	entry->path = must(strdup(path));
	entry->type = type;
	entry->data = new0(char);
	vec_insert(&tree, low, entry);
	return entry;
}

void entry_set(struct entry *entry, const void *data, size_t size)
{
	char *copy = must(calloc(1, size + 1));

	memcpy(copy, data, size);
	free(entry->data);
	entry->data = copy;
	entry->size = size;
}

int entry_error(const struct entry *entry)
{
	return entry->reading ? -ETIMEDOUT : entry->error;
}

static int write_file(int directory_fd, const struct entry *entry)
{
	int fd = openat(directory_fd, entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	FILE *file = fd >= 0 ? must(fdopen(fd, "w")) : NULL;
	bool written = file && fwrite(entry->data, 1, entry->size, file) == entry->size;

	return file && fclose(file) == 0 && written ? 0 : -1;
}

/* No file can be made to fail a read, but a directory in its place does. */
static int write_entry(int directory_fd, const struct entry *entry)
{
	int error = entry_error(entry);

	if (error == -ENOENT || error == -EOPNOTSUPP)
		return 0;
	if (entry->type == ENTRY_DIRECTORY || error)
		return mkdirat(directory_fd, entry->path, 0755);
	if (entry->type == ENTRY_LINK)
		return symlinkat(entry->data, directory_fd, entry->path);
	return write_file(directory_fd, entry);
}

/* Links come last, so that nothing is written through one, whatever changed while it was read. */
int tree_write(int directory_fd, const struct entry **ret_failed)
{
	const struct entry *entry;

	for (int links = 0; links < 2; links++) {
		vec_for_each(entry, &tree) {
			*ret_failed = entry;
			if ((entry->type == ENTRY_LINK) == links &&
			    write_entry(directory_fd, entry))
				return -errno;
		}
	}
	return 0;
}
