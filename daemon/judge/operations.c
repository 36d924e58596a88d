// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <strings.h>

#include "judge/judge.h"
#include "judge/operations.h"
#include "judge/verdict-reputation.h"
#include "model/label.h"

static bool is_named(const struct device *device, const char *text)
{
	return (device->record.uuid[0] && strcasecmp(device->record.uuid, text) == 0) ||
	       (device->info.name[0] && gl_streq(device->info.name, text));
}

/* A name that several devices have is refused, or a silence might cover the wrong one. */
static const struct device *resolve_device(const struct node *node, const char *text)
{
	const struct device *device;
	char address[GL_ID_SIZE];

	if (vec_count(device, &node->devices, is_named(device, text)) == 1)
		return vec_find(device, &node->devices, is_named(device, text));
	return node_find_device(node, pci_address_normalize(text, address) ? address : text);
}

static const char *resolve(const struct node *node, char *text)
{
	const struct device *device = resolve_device(node, text), *peer;
	char *rest = strchr(text, '/') ?: strchr(text, '-');
	const struct link *link;
	const struct path *path;
	bool is_link;

	if (device || !rest)
		return device ? device->record.id : NULL;
	is_link = *rest == '/';
	*rest++ = '\0';
	device = resolve_device(node, text);
	if (!device)
		return NULL;

	if (is_link) {
		link = device_find_link(device, rest);
		return link ? link->id : NULL;
	}
	peer = resolve_device(node, rest);
	path = peer ? node_find_pair(node, device->record.id, peer->record.id) : NULL;
	return path ? path->id : NULL;
}

bool subject_resolve(const struct node *node, const char *text, char subject[SUBJECT_SIZE])
{
	_cleanup_(freep) char *copy = must(strdup(text));
	const char *id = text[0] ? resolve(node, copy) : "";

	if (id)
		gl_copy_string(subject, SUBJECT_SIZE, id);
	return id;
}

bool subject_within(const char *id, const char *subject)
{
	return !subject[0] || gl_streq(id, subject) || subject_involves(id, subject);
}

bool link_within(const struct link *link, const char *subject)
{
	return subject_within(link->id, subject) || subject_within(link->owner->id, subject) ||
	       (link->peer && subject_within(link->peer_id, subject)) ||
	       (link->likely_peer && gl_streq(link->likely_peer->record.id, subject));
}

static void forget_errors(struct node *node, enum event_kind fault, const char *id,
			  struct counters *counters)
{
	counters->rates = (struct error_rates){};
	node->rewrite = true;
	problem_close(node, fault, id, CLOSED_BECAUSE("acknowledged"),
		      "The errors of %s have been acknowledged", id);
}

static void forgive(struct node *node, const char *id)
{
	struct reputation_part part = reputation_part_find(node, id);

	reputation_forgive(node, &part, "acknowledged", "has been acknowledged");
}

void operation_acknowledge(struct node *node, const char *subject)
{
	const struct path *path;
	struct device *device;
	struct link *link;

	vec_for_each(device, &node->devices) {
		if (!subject_within(device->record.id, subject))
			continue;
		forget_errors(node, FAULT_DEVICE_ERRORS, device->record.id, &device->counters);
		judge_acknowledge_announced(node, device);
		forgive(node, device->record.id);
	}

	node_for_each_link(link, node) {
		if (!link_within(link, subject))
			continue;
		link->record.flaps = 0;
		problem_close(node, FAULT_LINK_FLAPPING, link->id, CLOSED_BECAUSE("acknowledged"),
			      "The flapping of %s has been acknowledged", LINK_LABEL(link));
		forget_errors(node, FAULT_LINK_ERRORS, link->id, &link->counters);
		forgive(node, link->id);
	}

	vec_for_each(path, &node->paths)
		if (subject_within(path->id, subject))
			forgive(node, path->id);
	if (!subject[0])
		forgive(node, "");
	node->save_soon = true;
}
