// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "judge/judge.h"
#include "model/label.h"
#include "model/verification.h"
#include "verify/private.h"

const char *copy_end_name(const char *id)
{
	return id[0] ? id : MEASURED_HOST;
}

const char *copy_name(const struct node *node, const struct copy *copy, char name[MESSAGE_SIZE])
{
	snprintf(name, MESSAGE_SIZE, "The copy from %s to %s",
		 copy->from[0] ? SUBJECT_LABEL(node, copy->from) : "the host",
		 copy->to[0] ? SUBJECT_LABEL(node, copy->to) : "the host");
	return name;
}

bool copy_involves(const struct copy *copy, const char *id)
{
	return gl_streq(copy->from, id) || gl_streq(copy->to, id);
}

bool copy_has_own_links(const struct copy *copy)
{
	return copy->route == ROUTE_DIRECT || copy->route == ROUTE_SWITCHED;
}

bool copy_crosses(const struct copy *copy, const struct link *link)
{
	if (!copy_involves(copy, link->record.device))
		return false;
	if (!link_is_fabric(link))
		return copy->route == ROUTE_HOST || copy->route == ROUTE_OUTSIDE;
	return copy_has_own_links(copy) &&
	       (link->record.peer_kind == GPULINK_KIND_SWITCH ||
		(link_peer(link) && copy_involves(copy, link_peer(link)->record.id)));
}
