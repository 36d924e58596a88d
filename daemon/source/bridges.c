// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/privileges.h"
#include "protocol/probe.h"
#include "source/bridges.h"

/* Only a bridge has this file. */
#define BRIDGE_MARK "secondary_bus_number"
#define FD_NAME "FDNAME=bridge"
#define FDS_PER_MESSAGE 128U

static int bridge_fds[PROBE_MAX_BRIDGES];
static unsigned int n_bridges;

/* A probe has its socket at PROBE_FD. */
static void add_bridge(int fd)
{
	int moved = fd;

	if (fd >= 0 && fd <= PROBE_FD) {
		moved = fcntl(fd, F_DUPFD_CLOEXEC, PROBE_FD + 1);
		close(fd);
	}
	if (moved >= 0)
		bridge_fds[n_bridges++] = moved;
}

/* A bridge that cannot be opened has just been removed. */
static void open_all(void)
{
	glob_t marks = {};

	glob("/sys/bus/pci/devices/*/" BRIDGE_MARK, 0, NULL, &marks);
	for (size_t i = 0; i < marks.gl_pathc && n_bridges < PROBE_MAX_BRIDGES; i++) {
		char *path = marks.gl_pathv[i];

		memcpy(strrchr(path, '/'), "/config", sizeof("/config"));
		add_bridge(open(path, O_RDONLY | O_CLOEXEC));
	}
	globfree(&marks);
}

int bridges_store(void)
{
	/* The store outlasts a restart, and the bus may have changed. */
	int ret = sd_notify(false, "FDSTOREREMOVE=1\n" FD_NAME);

	if (!ret)
		return log_error_errno(-ENOTCONN, "--open-bridges works only in gpulinkd.service.");
	open_all();
	for (unsigned int i = 0; ret >= 0 && i < n_bridges; i += FDS_PER_MESSAGE)
		ret = sd_pid_notify_with_fds(0, false, "FDSTORE=1\nFDPOLL=0\n" FD_NAME,
					     bridge_fds + i, min(n_bridges - i, FDS_PER_MESSAGE));

	/* systemd drops the messages of a process that has exited. */
	if (ret >= 0)
		ret = sd_notify_barrier(false, 10 * USEC_PER_SEC);
	return ret < 0 ? log_error_errno(ret, "Cannot store the bridges' files for ACS: %m") : 0;
}

void bridges_acquire(void)
{
	int passed = sd_listen_fds(true);

	for (int i = 0; i < passed && i < PROBE_MAX_BRIDGES; i++)
		add_bridge(SD_LISTEN_FDS_START + i);
	if (!n_bridges && privileges_has_sys_admin())
		open_all();
}

void bridges_pass_on(posix_spawn_file_actions_t *actions, struct vec *argv)
{
	int last = 0;

	for (unsigned int i = 0; i < n_bridges; i++) {
		/* Duplicating a descriptor onto itself keeps it open across the exec. */
		posix_spawn_file_actions_adddup2(actions, bridge_fds[i], bridge_fds[i]);
		last = max(last, bridge_fds[i]);
	}
	if (last)
		vec_append(argv, format_string("--last-bridge=%d", last));
}
