// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Records of /dev/kmsg, in which \x0a joins the lines of one message, for the decoders of all
 * fabrics. The same bytes also stand for a record from a BPF program.
 */
#include "listen/decode.h"
#include "listen/kmsg.h"
#include "fuzz.h"

static void check(const struct announcement *announcement)
{
	require(announcement->diagnosis && announcement->topic);
	require(announcement->port >= NO_PORT && announcement->port <= 255);
	require(announcement->diagnosis->meaning < MEANS_NOTE ||
		(announcement->diagnosis->reason && announcement->diagnosis->summary &&
		 announcement->diagnosis->action));
	require_printable(announcement->address);
	require_printable(announcement->cause);
}

static void take_lines(const u8 *data, size_t size)
{
	_cleanup_(freep) char *text = must(strndup((const char *)data, size));
	struct log_decoder decoder = {};
	char *rest = text, *next;

	while ((next = strsep(&rest, "\n"))) {
		/* A copy, so that a read past the end of this line is seen. */
		_cleanup_(freep) char *line = must(strdup(next));
		struct announcement announcement;
		struct kmsg_record record;

		if (kmsg_parse(line, &record) &&
		    decode_log_line(&decoder, record.text, &announcement))
			check(&announcement);
	}
}

static void take_trace_record(const u8 *data, size_t size)
{
	struct announcement announcement;
	struct trace_record record = {};

	memcpy(&record, data, min(size, sizeof(record)));
	if (decode_trace_record(&record, &announcement))
		check(&announcement);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	take_lines(data, size);
	take_trace_record(data, size);
	return 0;
}
