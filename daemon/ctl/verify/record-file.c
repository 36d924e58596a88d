// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl/format/output.h"
#include "ctl/verify/record-file.h"

static bool refuse(const struct record_file *file)
{
	fail("Cannot write %s: %m.", file->name);
	return false;
}

static char *temporary_name(const struct record_file *file)
{
	return text("%s/.gpulink-XXXXXX", dirname(text("%s", file->target)));
}

bool record_file_prepare(struct record_file *file, const char *name)
{
	struct stat status;
	char *path;
	int fd;

	file->name = file->target = name;
	if (ends_with(name, "/") || (stat(name, &status) == 0 && !S_ISREG(status.st_mode))) {
		file->stream = fopen(name, "we");
		return file->stream || refuse(file);
	}
	if (lstat(name, &status) == 0) {
		path = realpath(name, NULL);
		if (!path)
			return refuse(file);
		file->target = text_keep(path);
		if (access(path, W_OK) < 0)
			return refuse(file);
	} else if (errno != ENOENT) {
		return refuse(file);
	}
	path = temporary_name(file);
	fd = mkstemp(path);
	if (fd < 0)
		return refuse(file);
	unlink(path);
	close(fd);
	return true;
}

static bool write_json(FILE *stream, json_object *record)
{
	return fprintf(stream, "%s\n", json_text(record)) >= 0 && fflush(stream) == 0;
}

/* That of the older file, or else that of any new one. */
static mode_t mode_for(const char *path)
{
	mode_t mask = umask(0);
	struct stat status;

	umask(mask);
	return stat(path, &status) == 0 ? status.st_mode & ACCESSPERMS : DEFFILEMODE & ~mask;
}

bool record_file_write(struct record_file *file, json_object *record)
{
	char *path;
	int fd;

	if (file->stream)
		return write_json(file->stream, record) || refuse(file);
	path = temporary_name(file);
	fd = mkstemp(path);
	if (fd < 0)
		return refuse(file);
	file->stream = must(fdopen(fd, "w"));
	fchmod(fd, mode_for(file->target));
	if (write_json(file->stream, record) && fsync(fd) == 0 && rename(path, file->target) == 0)
		return true;
	refuse(file);
	unlink(path);
	return false;
}

void record_file_release(struct record_file *file)
{
	if (file->stream)
		fclose(file->stream);
}
