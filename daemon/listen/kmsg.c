// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "listen/kmsg.h"
#include "portable/sysfs/text.h"

/* /dev/kmsg fails a read that is too small for the next record, which is at most 8 KiB. */
#define RECORD_SIZE 8192
/* Limits a batch, so that a log storm does not starve D-Bus. */
#define RECORDS_PER_BATCH 256
/* Bounds the initial read, since a storm may add records faster than they are read. */
#define MAX_BACKLOG 1000000

struct kmsg {
	sd_event *loop;
	const struct kmsg_events *events;
	void *userdata;
	char *directory, *path;
	bool is_copy;
	int fd, error;
	sd_event_source *readable, *changed, *more;

	/* A read from a plain file may end in the middle of a record. */
	size_t filled;
	bool skipping; /* to the end of a line that is too long */
	char buffer[2 * RECORD_SIZE];
};

/* The kernel writes backslashes and all but printable ASCII as \xNN. */
static void unescape(char *text)
{
	char *to = text;

	while (*text) {
		struct gl_text escape = { text, text + strnlen(text, 4) };
		u8 byte;

		if (gl_text_take(&escape, "\\x") && gl_text_hex_byte(&escape, &byte) && byte) {
			*to++ = (char)byte;
			text += 4;
		} else {
			*to++ = *text++;
		}
	}
	*to = '\0';
}

bool kmsg_parse(char *line, struct kmsg_record *ret_record)
{
	char *semicolon = strchr(line, ';');
	struct gl_text header = { line, semicolon };
	u64 priority;

	if (!semicolon || !gl_text_number(&header, 10, &priority) || !gl_text_take(&header, ",") ||
	    !gl_text_number(&header, 10, &ret_record->sequence) || !gl_text_take(&header, ",") ||
	    !gl_text_number(&header, 10, &ret_record->usec))
		return false;
	/* The facility is above the three level bits. A process cannot use the kernel's, 0. */
	ret_record->from_kernel = priority < 8;
	ret_record->text = semicolon + 1;
	unescape(semicolon + 1);
	return true;
}

static unsigned int take_lines(struct kmsg *kmsg)
{
	char *line = kmsg->buffer, *end = line + kmsg->filled, *newline;
	struct kmsg_record record;
	unsigned int lines = 0;

	for (; (newline = memchr(line, '\n', end - line)); line = newline + 1, lines++) {
		*newline = '\0';
		if (!kmsg->skipping && kmsg_parse(line, &record))
			kmsg->events->record(kmsg->userdata, &record);
		kmsg->skipping = false;
	}
	kmsg->skipping |= end - line > RECORD_SIZE;
	kmsg->filled = kmsg->skipping ? 0 : end - line;
	memmove(kmsg->buffer, line, kmsg->filled);
	return lines;
}

static void close_log(struct kmsg *kmsg, int error)
{
	kmsg->readable = sd_event_source_disable_unref(kmsg->readable);
	if (kmsg->fd >= 0)
		close(kmsg->fd);
	kmsg->fd = -1;
	kmsg->error = error;
	kmsg->filled = 0;
	kmsg->skipping = false;
}

/* Returns whether there may be more. */
static bool read_records(struct kmsg *kmsg, unsigned int limit)
{
	for (unsigned int count = 0; count < limit;) {
		ssize_t len = read(kmsg->fd, kmsg->buffer + kmsg->filled, RECORD_SIZE);

		if (len > 0) {
			kmsg->filled += len;
			count += max(take_lines(kmsg), 1U);
		} else if (!len || errno == EAGAIN) {
			return false;
		} else if (errno != EPIPE && errno != EINTR) {
			/* EPIPE is an overrun, which the sequence numbers show as well. */
			close_log(kmsg, -errno);
			return false;
		}
	}
	return true;
}

static void read_batch(struct kmsg *kmsg)
{
	if (kmsg->fd >= 0 && read_records(kmsg, RECORDS_PER_BATCH))
		sd_event_source_set_enabled(kmsg->more, SD_EVENT_ONESHOT);
	kmsg->events->idle(kmsg->userdata);
}

static int on_readable(sd_event_source *source, int fd, uint32_t revents, void *userdata)
{
	struct kmsg *kmsg = userdata;

	read_batch(kmsg);
	/* The log is a pipe in a sysroot, and its writer has gone. */
	if (revents == EPOLLHUP)
		close_log(kmsg, -EPIPE);
	return 0;
}

static int on_deferred(sd_event_source *source, void *kmsg)
{
	read_batch(kmsg);
	return 0;
}

static void open_log(struct kmsg *kmsg)
{
	close_log(kmsg, 0);
	kmsg->fd = open(kmsg->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	if (kmsg->fd < 0) {
		kmsg->error = -errno;
		return;
	}
	/* epoll refuses a plain file, which is watched through its directory. */
	sd_event_add_io(kmsg->loop, &kmsg->readable, kmsg->fd, EPOLLIN, on_readable, kmsg);
}

static bool is_replaced(const struct kmsg *kmsg)
{
	struct stat named, opened;

	return kmsg->fd < 0 || stat(kmsg->path, &named) < 0 || fstat(kmsg->fd, &opened) < 0 ||
	       named.st_ino != opened.st_ino ||
	       (S_ISREG(opened.st_mode) && opened.st_size < lseek(kmsg->fd, 0, SEEK_CUR));
}

static void follow_copy(struct kmsg *kmsg)
{
	if (is_replaced(kmsg))
		open_log(kmsg);
	read_batch(kmsg);
}

static int on_inotify(sd_event_source *source, const struct inotify_event *event, void *kmsg)
{
	follow_copy(kmsg);
	return 0;
}

static void watch_copy(struct kmsg *kmsg)
{
	if (!kmsg->changed)
		sd_event_add_inotify(kmsg->loop, &kmsg->changed, kmsg->directory,
				     IN_MODIFY | IN_CREATE | IN_MOVED_TO, on_inotify, kmsg);
}

/* The real /dev/kmsg is never reopened, because CAP_SYSLOG is dropped after start-up. */
void kmsg_poll(struct kmsg *kmsg)
{
	if (!kmsg->is_copy)
		return;
	watch_copy(kmsg);
	follow_copy(kmsg);
}

struct kmsg *kmsg_new(sd_event *loop, const char *sysroot, bool skip_cleared,
		      const struct kmsg_events *events, void *userdata)
{
	struct kmsg *kmsg = new0(struct kmsg);

	kmsg->loop = loop;
	kmsg->events = events;
	kmsg->userdata = userdata;
	kmsg->is_copy = sysroot;
	kmsg->directory = format_string("%s/dev", sysroot ?: "");
	kmsg->path = format_string("%s/kmsg", kmsg->directory);
	kmsg->fd = -1;

	if (kmsg->is_copy) {
		watch_copy(kmsg);
		sd_event_add_defer(loop, &kmsg->more, on_deferred, kmsg);
	}
	open_log(kmsg);
	if (kmsg->fd >= 0 && skip_cleared && !kmsg->is_copy)
		lseek(kmsg->fd, 0, SEEK_DATA);
	if (kmsg->fd >= 0)
		read_records(kmsg, MAX_BACKLOG);
	return kmsg;
}

int kmsg_error(const struct kmsg *kmsg)
{
	return kmsg->error;
}

void kmsg_free(struct kmsg *kmsg)
{
	if (!kmsg)
		return;
	close_log(kmsg, 0);
	sd_event_source_disable_unref(kmsg->changed);
	sd_event_source_disable_unref(kmsg->more);
	free(kmsg->directory);
	free(kmsg->path);
	free(kmsg);
}
