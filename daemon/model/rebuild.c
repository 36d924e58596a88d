// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Renames and forgets devices by building a new model from the old one. */
#include "model/reports.h"

struct move {
	struct node *node;
	struct node old;
	char (*new_ids)[GL_ID_SIZE];
};

/* An id that names no device, such as that of a PCIe port, is unchanged. */
static const char *new_id(const struct move *move, const char *id)
{
	for (unsigned int i = 0; i < move->old.devices.count; i++)
		if (gl_streq(((struct device *)move->old.devices.items[i])->record.id, id))
			return move->new_ids[i];
	return id;
}

static void move_link(const struct move *move, struct device *device, const struct link *old)
{
	struct link *link = device_get_link(device, old->record.name);
	const char *peer = new_id(move, old->record.peer_device);

	link->record = old->record;
	link->counters = old->counters;
	link->followed = old->followed;
	gl_set_string(link->record.device, device->record.id);
	gl_set_string(link->record.peer_device, peer);
	gl_set_string(link->record.likely_peer, new_id(move, old->record.likely_peer));
	if (!peer[0] && old->record.peer_device[0]) {
		gl_set_string(link->record.peer_link, "");
		link->record.peer_kind = 0;
		link->record.expected = false;
		link->record.witnesses = 0;
		link->record.accepted = true;
	}
}

static void move_device(const struct move *move, const struct device *old, const char *id)
{
	struct device *device = node_get_device(move->node, id, old->record.kind);
	const struct link *link;

	device->record = old->record;
	gl_set_string(device->record.id, id);
	device->counters = old->counters;
	device->remembered = old->remembered;
	device->superseded = old->superseded;
	device->role = old->role;
	gl_set_string(device->host_bridge, old->host_bridge);
	device->numa_node = old->numa_node;
	gl_set_string(device->name, old->name);
	vec_for_each(link, &old->links)
		move_link(move, device, link);
}

static void move_path(const struct move *move, const struct path *old)
{
	struct path *path = node_find_pair(move->node, new_id(move, old->record.device),
					   new_id(move, old->record.peer));

	if (!path)
		return;
	path->record = old->record;
	path->reputation = old->reputation;
	gl_set_string(path->record.device, path->ends[0]->record.id);
	gl_set_string(path->record.peer, path->ends[1]->record.id);
}

static void move_feeds(struct node *node, struct device *old)
{
	for (unsigned int reader = 0; reader <= GL_READER_MAX; reader++) {
		struct feed *feed = &old->feeds[reader];
		struct device *device =
			feed->exists ? node_get_device(node, old->record.id,
						       feed->report.info.kind ?: old->record.kind) :
				       NULL;

		if (device) {
			device->feeds[reader] = *feed;
			*feed = (struct feed){};
		}
	}
}

static void move_silences(const struct move *move)
{
	struct silence_record *silence;

	vec_for_each(silence, &move->node->silences) {
		char first[GL_ID_SIZE], renamed[2 * SUBJECT_SIZE];
		const char *rest = silence->subject + strcspn(silence->subject, "/-");
		const struct path *path;

		gl_copy_string(first, min((size_t)(rest - silence->subject + 1), sizeof(first)),
			       silence->subject);
		if (!new_id(move, first)[0])
			continue;
		snprintf(renamed, sizeof(renamed), "%s%s", new_id(move, first), rest);
		path = *rest == '-' ? node_find_pair(move->node, new_id(move, first),
						     new_id(move, rest + 1)) :
				      NULL;
		gl_set_string(silence->subject, path ? path->id : renamed);
	}
}

void node_rebuild(struct node *node, char (*new_ids)[GL_ID_SIZE])
{
	struct move move = { .node = node, .new_ids = new_ids };
	struct device *device;
	const struct path *path;

	swap(move.old.devices, node->devices);
	swap(move.old.paths, node->paths);

	for (unsigned int i = 0; i < move.old.devices.count; i++)
		if (new_ids[i][0])
			move_device(&move, move.old.devices.items[i], new_ids[i]);
	vec_for_each(path, &move.old.paths)
		move_path(&move, path);
	vec_for_each(device, &move.old.devices)
		move_feeds(node, device);
	move_silences(&move);

	node_free_objects(&move.old);
	node->rewrite = true;
	node->save_soon = true;
	node_apply_feeds(node);
}

void node_forget_device(struct node *node, const struct device *device)
{
	char new_ids[GL_MAX_DEVICES][GL_ID_SIZE] = {};

	for (unsigned int i = 0; i < node->devices.count; i++)
		if (node->devices.items[i] != device)
			gl_set_string(new_ids[i],
				      ((struct device *)node->devices.items[i])->record.id);
	node_rebuild(node, new_ids);
}
