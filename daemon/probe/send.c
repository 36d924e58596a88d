// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <gpulink/codec.h>

#include "probe/probe.h"
#include "protocol/probe.h"

static void send_message(const struct nlmsghdr *header)
{
	/* Avoid exit(), because other threads may be inside a vendor's library. */
	if (TEMP_FAILURE_RETRY(send(PROBE_FD, header, header->nlmsg_len, MSG_NOSIGNAL)) < 0)
		_exit(errno == EPIPE || errno == ECONNRESET ? EXIT_SUCCESS : EXIT_FAILURE);
}

void send_report(const struct gl_report *report, u8 command)
{
	size_t len = gl_report_encode(report, 0, NULL, 0);
	struct nlmsghdr *header = calloc(1, PROBE_HEADER_SIZE + len);
	struct genlmsghdr *genl;

	if (!header)
		_exit(EXIT_FAILURE);
	header->nlmsg_len = PROBE_HEADER_SIZE + len;
	header->nlmsg_type = PROBE_MESSAGE_TYPE;
	genl = NLMSG_DATA(header);
	genl->cmd = command;
	genl->version = GPULINK_FAMILY_VERSION;
	gl_report_encode(report, 0, (char *)header + PROBE_HEADER_SIZE, len);

	send_message(header);
	free(header);
}

void send_done(void)
{
	send_message(&(struct nlmsghdr){ .nlmsg_len = NLMSG_HDRLEN, .nlmsg_type = NLMSG_DONE });
}
