// SPDX-License-Identifier: GPL-2.0-only OR MIT
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#include "base/log.h"
#include "base/util.h"

#define MAX_FIELDS 32
#define MESSAGE_SIZE 1024

static bool use_journal;
static log_writer *current_writer = log_write;

void log_open(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	char own[64];
	struct stat st;

	if (!stream || fstat(STDERR_FILENO, &st) < 0)
		return;
	snprintf(own, sizeof(own), "%llu:%llu", (u64)st.st_dev, (u64)st.st_ino);
	use_journal = gl_streq(own, stream);
}

static struct iovec field(const char *text)
{
	return (struct iovec){ .iov_base = (void *)text, .iov_len = strlen(text) };
}

void log_write(int priority, const char *message, char *const *fields, unsigned int n_fields)
{
	char message_field[MESSAGE_SIZE], priority_field[32];
	struct iovec iov[MAX_FIELDS];
	int count = 0;

	if (use_journal) {
		snprintf(message_field, sizeof(message_field), "MESSAGE=%s", message);
		snprintf(priority_field, sizeof(priority_field), "PRIORITY=%d", priority);
		iov[count++] = field(message_field);
		iov[count++] = field(priority_field);
		for (unsigned int i = 0; i < n_fields && count < MAX_FIELDS; i++)
			iov[count++] = field(fields[i]);
		if (sd_journal_sendv(iov, count) >= 0)
			return;
	}
	/* Avoid stdio: a thread blocked while holding its lock would make exit() hang. */
	iov[0] = field(message);
	iov[1] = field("\n");
	TEMP_FAILURE_RETRY(writev(STDERR_FILENO, iov, 2));
}

void log_divert(log_writer *writer)
{
	current_writer = writer;
}

/* Messages quote files and paths, whose control characters could forge a line or an escape code. */
void log_structured(int priority, const char *message, char *const *fields, unsigned int n_fields)
{
	char line[MESSAGE_SIZE];

	gl_set_string(line, message);
	for (char *c = line; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	current_writer(priority, line, fields, n_fields);
}

int log_full(int priority, int error, const char *format, ...)
{
	char message[MESSAGE_SIZE];

	errno = -error;
	FORMAT_ARGUMENTS(message, format);

	log_structured(priority, message, NULL, 0);
	return error;
}
