// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <dirent.h>

#include "fabric/nic/source.h"
#include "source/probe-child.h"

struct network_source {
	struct node *node;
	struct module_client *const *module;
	void (*changed)(void *userdata);
	void *userdata;
	struct probe_child *probe;
	bool started;
};

static void add_arguments(void *userdata, struct vec *argv)
{
	const struct network_source *source = userdata;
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

static void begin_listing(void *userdata)
{
	struct network_source *source = userdata;

	node_begin_listing(source->node, NETWORK_READERS);
}

static void end_listing(void *userdata)
{
	struct network_source *source = userdata;

	node_end_listing(source->node, NETWORK_READERS);
	source->started = is_needed(source->node);
	if (!source->started)
		probe_child_stop(source->probe);
}

static void take_report(void *userdata, struct gl_report *report, bool deleted)
{
	struct network_source *source = userdata;

	if (BIT(report->info.reader) & NETWORK_READERS)
		module_client_mirror(*source->module, report, deleted);
	source_take_report(source->node, report, deleted);
}

static void tell_owner(void *userdata)
{
	struct network_source *source = userdata;

	source->changed(source->userdata);
}

static const struct source_events probe_events = {
	.add_arguments = add_arguments,
	.begin_listing = begin_listing,
	.end_listing = end_listing,
	.report = take_report,
	.idle = tell_owner,
};

static void start(struct network_source *source)
{
	source->started = true;
	source->node->awaited_readers |= NETWORK_READERS;
	probe_child_start(source->probe);
}

void network_source_poll(struct network_source *source)
{
	probe_child_tell_trouble(source->probe, source->node);
	if (!source->started && is_needed(source->node))
		start(source);
}

void network_source_rescan(struct network_source *source)
{
	probe_child_rescan(source->probe, NULL);
}

void network_source_sample(struct network_source *source, const char *device)
{
	probe_child_sample(source->probe, device);
}

struct network_source *network_source_new(sd_event *loop, struct node *node,
					  struct module_client *const *module,
					  void (*changed)(void *userdata), void *userdata)
{
	struct network_source *source = new0(struct network_source);

	*source = (struct network_source){
		.node = node, .module = module, .changed = changed, .userdata = userdata
	};
	source->probe = probe_child_new(loop, node->config, NETWORK_READERS, &probe_events, source);
	/* Only a scan of the bus finds a NIC that has no driver. Without any, the probe ends after
	 * it. */
	start(source);
	return source;
}

void network_source_free(struct network_source *source)
{
	if (!source)
		return;
	probe_child_free(source->probe);
	free(source);
}
