// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "log.h"

#define MAX_FIELDS 32
#define MESSAGE_SIZE 1024

static bool use_journal;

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

static struct iovec field(char *text)
{
	return (struct iovec){ .iov_base = text, .iov_len = strlen(text) };
}

void log_structured(int priority, const char *message, char *const *fields, unsigned int n_fields)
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
	fprintf(stderr, "%s\n", message);
}

int log_full(int priority, int error, const char *format, ...)
{
	char message[MESSAGE_SIZE];
	va_list args;

	errno = -error;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	log_structured(priority, message, NULL, 0);
	return error;
}
