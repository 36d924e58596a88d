// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/util.h"
#include "protocol/probe.h"
#include "source/bridges.h"

/* Only a bridge has this file. */
#define BRIDGE_MARK "secondary_bus_number"
#define FD_NAME "FDNAME=bridge"
#define FDS_PER_MESSAGE 128

static unsigned int count;

/* A bridge that cannot be opened has just been removed. */
static int store_batch(char *const *marks, size_t n_marks)
{
	int fds[FDS_PER_MESSAGE], ret = 0;
	unsigned int n_fds = 0;

	for (size_t i = 0; i < n_marks && i < FDS_PER_MESSAGE; i++) {
		_cleanup_(freep) char *path = format_string(
			"%.*sconfig", (int)(strlen(marks[i]) - strlen(BRIDGE_MARK)), marks[i]);

		fds[n_fds] = open(path, O_RDONLY | O_CLOEXEC);
		n_fds += fds[n_fds] >= 0;
	}
	if (n_fds)
		ret = sd_pid_notify_with_fds(0, false, "FDSTORE=1\nFDPOLL=0\n" FD_NAME, fds, n_fds);
	while (n_fds)
		close(fds[--n_fds]);
	return ret;
}

int bridges_store(void)
{
	/* The store outlasts a restart, and the bus may have changed. */
	int ret = sd_notify(false, "FDSTOREREMOVE=1\n" FD_NAME);
	glob_t marks = {};

	if (!ret)
		return log_error_errno(-ENOTCONN, "--open-bridges works only in gpulinkd.service.");
	glob("/sys/bus/pci/devices/*/" BRIDGE_MARK, 0, NULL, &marks);
	for (size_t i = 0; ret >= 0 && i < marks.gl_pathc && i < PROBE_MAX_BRIDGES;
	     i += FDS_PER_MESSAGE)
		ret = store_batch(marks.gl_pathv + i, marks.gl_pathc - i);
	globfree(&marks);

	/* systemd drops the messages of a process that has exited. */
	if (ret >= 0)
		ret = sd_notify_barrier(false, 10 * USEC_PER_SEC);
	return ret < 0 ? log_error_errno(ret, "Cannot store the bridges' files for ACS: %m") : 0;
}

void bridges_inherit(void)
{
	int passed = sd_listen_fds(true);

	/* The first is where a probe has its socket, so it goes to the end. */
	_Static_assert(SD_LISTEN_FDS_START == PROBE_FD, "the others stay in place");
	if (passed <= 0 || dup3(PROBE_FD, PROBE_FD + passed, O_CLOEXEC) < 0)
		return;
	close(PROBE_FD);
	count = passed;
}

unsigned int bridges_count(void)
{
	return count;
}
