// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The path of every pair of GPUs, derived afresh whenever a report changes. */
#include <gpulink/host.h>
#include <gpulink/names.h>

#include "module.h"

/* Sorted by device, then peer. */
static struct gpulink_path *paths;
static unsigned int n_paths;
static bool outdated;

static struct gpulink_device *gpus[GL_MAX_DEVICES];
static unsigned int n_gpus;

const struct gpulink_path *gpulink_path_at(unsigned long index)
{
	lockdep_assert_held(&gpulink_lock);

	return index < n_paths ? &paths[index] : NULL;
}

static void list_gpus(void)
{
	n_gpus = 0;
	for (unsigned int i = 0; i < gpulink_n_devices; i++)
		if (gpulink_devices[i]->info.kind == GPULINK_KIND_GPU)
			gpus[n_gpus++] = gpulink_devices[i];
}

static unsigned int gpu_index(const char *id)
{
	for (unsigned int i = 0; i < n_gpus; i++)
		if (gl_streq(gpus[i]->info.device, id))
			return i;
	return GL_NO_INDEX;
}

static void add_reader(struct gl_paths *solver, unsigned int gpu, u32 reader)
{
	const struct gpulink_last_seen *last = &gpus[gpu]->last_seen[reader];
	const struct gl_report *report = gpus[gpu]->reports[reader];

	for (unsigned int i = 0; i < last->count; i++) {
		const struct gpulink_seen_link *near = &last->links[i], *far = NULL;
		struct gl_path_link link = {
			.type = near->type,
			.peer_kind = near->peer_kind,
			.peer = gpu_index(near->peer_device),
			.bandwidth = near->bandwidth,
		};

		if (link.peer != GL_NO_INDEX)
			far = gpulink_last_seen_find(&gpus[link.peer]->last_seen[reader],
						     near->peer_link);
		link.usable = !near->broken && !(far && far->broken);
		gl_paths_add_link(solver, gpu, &link);
	}
	for (unsigned int i = 0; report && i < report->n_routes; i++)
		gl_paths_add_route(solver, gpu, gpu_index(report->routes[i].peer),
				   &report->routes[i]);
}

static int solve(struct gpulink_path *path)
{
	struct gl_paths *solver = gl_paths_new(n_gpus);

	if (!solver)
		return -ENOMEM;

	for (unsigned int gpu = 0; gpu < n_gpus; gpu++) {
		if (gpus[gpu]->info.state == GPULINK_DEVICE_STATE_LOST)
			gl_paths_isolate(solver, gpu);
		for (unsigned int reader = 0; reader <= GL_READER_MAX; reader++)
			add_reader(solver, gpu, reader);
	}
	gl_paths_solve(solver);

	for (unsigned int a = 0; a < n_gpus; a++) {
		for (unsigned int b = a + 1; b < n_gpus; b++, path++) {
			gl_set_string(path->device, gpus[a]->info.device);
			gl_set_string(path->peer, gpus[b]->info.device);
			path->path = gl_paths_get(solver, a, b);
		}
	}
	gl_host_free(solver);
	return 0;
}

static void update_sysfs(const struct gpulink_path *path, bool exists)
{
	struct gpulink_device *device = gpulink_device_find(path->device);
	struct gpulink_device *peer = gpulink_device_find(path->peer);

	if (device)
		gpulink_sysfs_set_path(device, path->peer, exists ? &path->path : NULL);
	if (peer)
		gpulink_sysfs_set_path(peer, path->device, exists ? &path->path : NULL);
}

static int compare_pairs(const struct gpulink_path *a, const struct gpulink_path *b)
{
	return gl_id_compare(a->device, b->device) ?: gl_id_compare(a->peer, b->peer);
}

static void publish_differences(const struct gpulink_path *fresh, unsigned int n_fresh)
{
	unsigned int old = 0, new = 0;

	while (old < n_paths || new < n_fresh) {
		int order = old == n_paths ? 1 : -1;

		if (old < n_paths && new < n_fresh)
			order = compare_pairs(&paths[old], &fresh[new]);
		if (order)
			gpulink_generation_advance();

		if (order < 0) {
			update_sysfs(&paths[old], false);
			gpulink_notify_path(&paths[old], GPULINK_CMD_PATH_DELETE_NTF);
		} else if (order > 0 || !gl_path_equal(&paths[old].path, &fresh[new].path)) {
			update_sysfs(&fresh[new], true);
			gpulink_notify_path(&fresh[new], GPULINK_CMD_PATH_CHANGE_NTF);
		} else if (outdated) {
			update_sysfs(&fresh[new], true);
		}
		old += order <= 0;
		new += order >= 0;
	}
}

void gpulink_paths_update(void)
{
	struct gpulink_path *fresh = NULL;
	unsigned int n_fresh;
	int ret = 0;

	lockdep_assert_held(&gpulink_lock);

	list_gpus();
	for (unsigned int gpu = 0; gpu < n_gpus; gpu++)
		ret = gpulink_last_seen_update(gpus[gpu]) ?: ret;
	if (ret) {
		outdated = true;
		return;
	}

	n_fresh = n_gpus * (n_gpus - 1) / 2;
	if (n_fresh) {
		fresh = gl_host_alloc(n_fresh * sizeof(*fresh));
		if (!fresh || solve(fresh)) {
			gl_host_free(fresh);
			outdated = true;
			return;
		}
	}

	publish_differences(fresh, n_fresh);
	gl_host_free(paths);
	paths = fresh;
	n_paths = n_fresh;
	outdated = false;
}

/* Repeats an update that ran out of memory, here or in sysfs. */
void gpulink_paths_retry(void)
{
	list_gpus();
	for (unsigned int gpu = 0; gpu < n_gpus; gpu++)
		outdated |= gpulink_sysfs_count_paths(gpus[gpu]) != n_gpus - 1;
	if (outdated)
		gpulink_paths_update();
}
