// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What was last known of each link of a GPU. Paths are derived from this, so that a
 * broken link stays broken when its report expires, stalls, omits it or is deleted.
 */
#include <gpulink/host.h>

#include "module.h"

struct gpulink_seen_link *gpulink_last_seen_find(const struct gpulink_last_seen *last,
						 const char *name)
{
	for (unsigned int i = 0; i < last->count; i++)
		if (gl_streq(last->links[i].name, name))
			return &last->links[i];
	return NULL;
}

/* A broken link stays, or its peer or the driver's count would make it usable again. */
static void forget_unlisted(struct gpulink_last_seen *last, const struct gl_report *report)
{
	unsigned int kept = 0, unlisted = 0;

	for (unsigned int i = 0; i < last->count; i++) {
		const struct gpulink_seen_link *seen = &last->links[i];

		if ((report && gl_report_find_link(report, seen->name)) ||
		    (seen->broken && unlisted++ < GL_MAX_LINKS))
			last->links[kept++] = *seen;
	}
	last->count = kept;
}

static struct gpulink_seen_link *add_link(struct gpulink_last_seen *last, const char *name)
{
	struct gpulink_seen_link *links, *seen;

	links = gl_array_grow(last->links, last->count, &last->room, sizeof(*links));
	if (!links)
		return NULL;
	last->links = links;

	seen = &links[last->count++];
	memset(seen, 0, sizeof(*seen));
	gl_set_string(seen->name, name);
	return seen;
}

static int remember_link(struct gpulink_last_seen *last, const struct gl_link *link)
{
	bool broken = gl_state_broken(link->state) || link->flags & GPULINK_LINK_FLAGS_UNCONFIRMED;
	/* A link that has no state counts as working while it is listed. */
	bool works = gl_state_works(link->state) || link->flags & GPULINK_LINK_FLAGS_STATELESS;
	struct gpulink_seen_link *seen;

	if (!gl_link_traits(link->type)->joins_gpus || (!broken && !works))
		return 0;
	seen = gpulink_last_seen_find(last, link->name) ?: add_link(last, link->name);
	if (!seen)
		return -ENOMEM;

	seen->type = link->type;
	seen->broken = broken;
	seen->bandwidth = link->bandwidth;
	/* A driver may be unable to tell where a dead link leads. */
	if (!broken || link->peer_kind || link->peer_device[0]) {
		seen->peer_kind = link->peer_kind;
		gl_set_string(seen->peer_device, link->peer_device);
		gl_set_string(seen->peer_link, link->peer_link);
	}
	return 0;
}

static int remember(struct gpulink_last_seen *last, const struct gl_report *report, bool lost)
{
	int ret = 0;

	forget_unlisted(last, report);
	for (unsigned int i = 0; report && i < report->n_links; i++)
		ret = remember_link(last, &report->links[i]) ?: ret;
	for (unsigned int i = 0; lost && i < last->count; i++)
		last->links[i].broken = true;
	return ret;
}

int gpulink_last_seen_update(struct gpulink_device *device)
{
	bool lost = device->info.state == GPULINK_DEVICE_STATE_LOST;
	int ret = 0;

	lockdep_assert_held(&gpulink_lock);

	for (unsigned int reader = 0; reader <= GL_READER_MAX; reader++)
		ret = remember(&device->last_seen[reader], device->reports[reader], lost) ?: ret;
	return ret;
}

void gpulink_last_seen_release(struct gpulink_device *device)
{
	for (unsigned int reader = 0; reader <= GL_READER_MAX; reader++)
		gl_host_free(device->last_seen[reader].links);
}
