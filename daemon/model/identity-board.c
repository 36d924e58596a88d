// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* History follows a board. One that leaves is put on a shelf, in case it returns. */
#include "model/identity.h"
#include "model/acceptance.h"
#include "model/problems.h"
#include "model/silence.h"

/* A few dozen boards */
#define MAX_SHELVED 512

bool board_matches(const struct device_record *record, const struct gl_device_info *info)
{
	if (record->uuid[0] && info->uuid[0])
		return gl_streq(record->uuid, info->uuid);
	return record->serial[0] && gl_streq(record->serial, info->serial);
}

static bool board_differs(const struct device_record *record, const struct gl_device_info *info)
{
	return ((record->uuid[0] && info->uuid[0]) || (record->serial[0] && info->serial[0])) &&
	       !board_matches(record, info);
}

struct counters *shelf_get(struct node *node, const char *board, const char *link)
{
	struct shelved *shelved;

	vec_for_each(shelved, &node->shelf)
		if (gl_streq(shelved->board, board) && gl_streq(shelved->link, link))
			return &shelved->counters;

	if (node->shelf.count == MAX_SHELVED) {
		shelved = node->shelf.items[0];
		vec_remove(&node->shelf, shelved);
		free(shelved);
	}
	shelved = new0(struct shelved);
	gl_set_string(shelved->board, board);
	gl_set_string(shelved->link, link);
	counters_init(&shelved->counters);
	vec_append(&node->shelf, shelved);
	return &shelved->counters;
}

static void shelve(struct node *node, const char *board, const char *link,
		   struct counters *counters)
{
	if (board[0])
		*shelf_get(node, board, link) = *counters;
	counters_init(counters);
}

static void forget_flaps(const struct node *node, struct link *link)
{
	const struct device *peer = node_find_device(node, link->record.peer_device);
	struct link *far = peer ? device_find_link(peer, link->record.peer_link) : NULL;

	link->record.flaps = 0;
	if (far)
		far->record.flaps = 0;
}

/* The PCIe links' counters stay with the slot: most of those links are not on the board. */
void shelve_board(struct node *node, struct device *device)
{
	struct link *link;

	shelve(node, device_board(device), "", &device->counters);
	vec_for_each(link, &device->links) {
		if (link_traits(link)->uplink)
			continue;
		shelve(node, device_board(device), link->record.name, &link->counters);
		forget_flaps(node, link);
		link->record.last_down_usec = 0;
	}
	gl_set_string(device->record.uuid, "");
	gl_set_string(device->record.serial, "");
	node->rewrite = true;
	node->save_soon = true;
}

static void unshelve_board(struct node *node, struct device *device, const char *board)
{
	for (unsigned int i = node->shelf.count; i--;) {
		struct shelved *shelved = node->shelf.items[i];
		struct counters *counters = &device->counters;
		struct link *link;

		if (!gl_streq(shelved->board, board))
			continue;
		link = shelved->link[0] ? device_get_link(device, shelved->link) : NULL;
		if (link)
			counters = &link->counters;
		if (link || !shelved->link[0]) {
			*counters = shelved->counters;
			counters_restart(counters);
		}
		vec_remove(&node->shelf, shelved);
		free(shelved);
		node->rewrite = true;
	}
}

static bool is_warning_of_wear(const struct event *problem, const void *device_id)
{
	return event_kinds[problem->kind].flags & FAULT_IS_LATCHED &&
	       problem_involves(problem, device_id);
}

static void excuses_end_with_board(struct node *node, struct device *device)
{
	silences_end_with_board(node, device);
	acceptances_end_with_board(node, device);
	if (device->record.exclusion)
		device->record.exclusion = EXCLUSION_ENDED;
}

static void note_replacement(struct node *node, struct device *device, const char *board)
{
	const char *id = device->record.id;

	device->record.replacements++;
	gl_set_string(device->record.previous_board, device_board(device));
	event_note(node, EVENT_DEVICE_REPLACED, id, "board-replaced",
		   DETAILS(text_detail("old_board", device->record.previous_board),
			   text_detail("new_board", board)),
		   "The board at %s has been replaced: it was %s, and is %s", id,
		   device->record.previous_board, board);
	problems_close(node, is_warning_of_wear, id, "The board has been replaced");
	excuses_end_with_board(node, device);
}

void follow_board(struct node *node, struct device *device)
{
	const struct gl_device_info *info = &device->info;
	const char *board = info->uuid[0] ? info->uuid : info->serial;
	bool had_board = device_board(device)[0];
	struct device *other;

	if (!board[0] || (had_board && !board_differs(&device->record, info)))
		return;

	/* Boards that claim the same identity are each left where they are. */
	vec_for_each(other, &node->devices) {
		if (other == device || !board_matches(&other->record, info) ||
		    board_matches(&other->record, &other->info))
			continue;
		shelve_board(node, other);
		other->superseded = !had_board && !other->feeds[GPULINK_READER_PCIE].exists;
	}

	if (had_board) {
		/* After a renumbering by order alone, this only corrects a guess. */
		if (!node->renumbered)
			note_replacement(node, device, board);
		shelve_board(node, device);
	}
	unshelve_board(node, device, board);
	node->news = true;
}

void node_give_up_device(struct node *node, struct device *device, const char *why)
{
	problems_close(node, problem_involves, device->record.id, why);
	shelve_board(node, device);
	node_forget_device(node, device);
}
