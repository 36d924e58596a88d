// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Runs the probe that reads NICs, while the node has any. That probe also reads their PCIe side,
 * because the module cannot know which NICs are excluded or of interest.
 */
#include <dirent.h>

#include "fabric/nic/nic.h"
#include "source/fabric-source.h"

struct state {
	bool scanned, running;
};

static void add_arguments(struct fabric_source *source, struct vec *argv)
{
	const struct config *config = source->node->config;
	const struct device *nic;
	const char *word;

	vec_for_each(word, &config->excluded)
		vec_append(argv, format_string("--exclude=%s", word));
	vec_for_each(word, &config->fabric)
		vec_append(argv, format_string("--fabric=%s", word));
	node_for_each_kind(nic, source->node, GPULINK_KIND_NIC)
		if (nic->record.on_bus)
			vec_append(argv, format_string("--known=%s", nic->record.id));
}

static bool has_rdma_device(const struct config *config)
{
	_cleanup_(freep) char *path =
		format_string("%s/sys/class/infiniband", config->sysroot ?: "");
	DIR *dir = opendir(path);
	const struct dirent *entry = NULL;
	bool found;

	while (dir && (entry = readdir(dir)) && entry->d_name[0] == '.')
		;
	found = entry;
	if (dir)
		closedir(dir);
	return found;
}

static bool is_needed(const struct node *node)
{
	const struct device *nic;

	node_for_each_kind(nic, node, GPULINK_KIND_NIC)
		return true;
	return node->config->fabric.count || has_rdma_device(node->config);
}

/* Only a scan of the bus finds a NIC that has no driver, so the probe always runs once. */
static void start_if_needed(struct fabric_source *source)
{
	struct state *state = source->state;

	if (state->running || (state->scanned && !is_needed(source->node)))
		return;
	state->running = true;
	source->node->awaited_readers |= source->ops->readers;
	probe_child_start(source->probe);
}

static void stop_if_unneeded(struct fabric_source *source)
{
	struct state *state = source->state;

	*state = (struct state){ .scanned = true, .running = is_needed(source->node) };
	if (!state->running)
		probe_child_stop(source->probe);
}

const struct fabric_source_ops nic_source = {
	.readers = BIT(GPULINK_READER_RDMA) | BIT(GPULINK_READER_ETHERNET),
	.state_size = sizeof(struct state),
	.poll = start_if_needed,
	.add_arguments = add_arguments,
	.listed = stop_if_unneeded,
	.subsystems = (const char *const[]){ "infiniband", "net", NULL },
};
