// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The fabric manager registers with the driver's resource manager (RM), which CUDA asks before it
 * starts. So RM knows of it in whichever container it runs. The control needs no privilege.
 * The interface is private, and is used only on the branches whose source has been
 * compared with the declarations here.
 */
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fabric/nvidia/probe/rm-control.h"
#include "probe/probe.h"

#define FIRST_BRANCH 515
#define LAST_BRANCH 595
/* The GPUs of a sweep share one answer, since drivers before 530 lock them all to give it. */
#define SWEEP_NS (100 * NSEC_PER_MSEC)

/* NVOS21_PARAMETERS. Before 535 it has no size, and the status is in that place. */
struct rm_alloc {
	u32 client, parent, object, class;
	u64 parameters;
	u32 size, status;
};

/* NVOS54_PARAMETERS */
struct rm_control {
	u32 client, object, command, flags;
	u64 parameters;
	u32 size, status;
};

#define RM_CONTROL _IOWR('F', 0x2a, struct rm_control)
#define RM_ALLOC _IOWR('F', 0x2b, struct rm_alloc)
#define CLASS_ROOT 0
#define SYSTEM_GET_FABRIC_STATUS 0x136

static const u32 states[] = {
	[1] = GPULINK_MANAGER_STATE_NOT_NEEDED,
	[2] = GPULINK_MANAGER_STATE_ABSENT,
	[3] = GPULINK_MANAGER_STATE_STARTING,
	[4] = GPULINK_MANAGER_STATE_READY,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int fd = -1;
static u32 client;
static bool tried;
static u32 last_state;
static u64 stale_ns;

/* It is tried once in each session of NVML, since the driver may log a refusal. */
static void open_client(void)
{
	struct rm_alloc alloc = { .class = CLASS_ROOT };
	char path[PATH_MAX];

	tried = true;
	snprintf(path, sizeof(path), "%s" RM_DEVICE, probe_options.sysroot);
	fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (fd >= 0 && ioctl(fd, RM_ALLOC, &alloc) == 0 && !alloc.size && !alloc.status)
		client = alloc.object;
}

static u32 ask(void)
{
	u32 status = 0;
	struct rm_control control = { .client = client,
				      .object = client,
				      .command = SYSTEM_GET_FABRIC_STATUS,
				      .parameters = (uintptr_t)&status,
				      .size = sizeof(status) };

	if (!client || ioctl(fd, RM_CONTROL, &control) < 0 || control.status)
		return 0;
	return GL_ROW(states, status);
}

u32 rm_manager_state(unsigned int branch, u64 now_ns)
{
	u32 state;

	if (branch < FIRST_BRANCH || branch > LAST_BRANCH)
		return 0;
	pthread_mutex_lock(&lock);
	if (!tried)
		open_client();
	if (now_ns >= stale_ns) {
		last_state = ask();
		stale_ns = now_ns + SWEEP_NS;
	}
	state = last_state;
	pthread_mutex_unlock(&lock);
	return state;
}

/* Closing the file frees the client. */
void rm_close(void)
{
	if (fd >= 0)
		close(fd);
	fd = -1;
	client = 0;
	tried = false;
	stale_ns = 0;
}
