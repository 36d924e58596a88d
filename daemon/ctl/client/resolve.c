// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <strings.h>

#include "config/settings.h"
#include "ctl/client/view.h"
#include "ctl/format/output.h"

/* lspci -s and Slurm's logs leave out the function, and some tools put "pci@" in front. */
static const char *as_address(const char *name)
{
	char address[GL_ID_SIZE];

	if (strncasecmp(name, "pci@", 4) == 0 || strncasecmp(name, "pci:", 4) == 0)
		name += 4;
	if (pci_address_normalize(name, address) ||
	    pci_address_normalize(text("%s.0", name), address))
		return text("%s", address);
	return NULL;
}

static const char *bare_uuid(const char *uuid)
{
	return strncasecmp(uuid, "GPU-", 4) == 0 ? uuid + 4 : uuid;
}

/* GPU0 is the first in the order of addresses, as topo labels them. */
static json_object *resolve_device(const struct view *view, const char *name)
{
	const char *address = as_address(name);
	unsigned int gpus = 0;
	json_object *device;

	json_for_each(device, view->devices) {
		const char *names[] = { id_of(device), json_get_string(device, "name"),
					is_gpu(device) ? text("GPU%u", gpus++) : "" };
		const char *uuid = bare_uuid(json_get_string(device, "uuid"));

		if (uuid[0] && strcasecmp(uuid, bare_uuid(name)) == 0)
			return device;
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			if (names[i][0] && strcasecmp(names[i], address ?: name) == 0)
				return device;
	}
	return NULL;
}

json_object *view_resolve(const struct view *view, const char *name)
{
	const char *slash = strchr(name, '/');
	json_object *device, *peer, *link;

	if (slash) {
		device = resolve_device(view, text("%.*s", (int)(slash - name), name));
		name = text("%s%s", id_of(device), slash);
		json_for_each(link, view->links)
			if (strcasecmp(id_of(link), name) == 0)
				return link;
		return NULL;
	}
	/* A UUID has dashes of its own, so any of them may be the one that joins a pair. */
	for (const char *dash = strchr(name, '-'); dash; dash = strchr(dash + 1, '-')) {
		device = resolve_device(view, text("%.*s", (int)(dash - name), name));
		peer = resolve_device(view, dash + 1);
		if (device && peer)
			return view_find_path(view, device, peer);
	}
	return resolve_device(view, name);
}

json_object *view_require(const struct view *view, const char *name)
{
	json_object *found = view_resolve(view, name), *device;

	if (found)
		return found;
	device = resolve_device(view, text("%.*s", (int)strcspn(name, "/"), name));
	if (device) {
		fail("%s has no link '%s'.", id_of(device), name + strcspn(name, "/") + 1);
		fprintf(stderr, "'gpulinkctl links %s' lists those that it has.\n",
			text_clean(id_of(device)));
	} else {
		fail("There is no device, link or path '%s'.", name);
		fputs("Give a PCI address, a UUID or GPUn; 'gpulinkctl topo' and 'links' list them.\n",
		      stderr);
	}
	return NULL;
}

bool view_load_subject(struct view *view, const char *name, json_object **ret_subject)
{
	if (!view_load(view)) {
		client_fail();
		return false;
	}
	*ret_subject = name ? view_require(view, name) : NULL;
	return !name || *ret_subject;
}

/* An empty name is refused, since it is more likely an unset variable than meant for the node. */
const char *view_load_id(struct view *view, const char *name)
{
	json_object *subject;

	if (name && gl_streq(name, "node"))
		name = NULL;
	return view_load_subject(view, name, &subject) ? id_of(subject) : NULL;
}

const char *view_past_id(const struct view *view, const char *name)
{
	json_object *found = view_resolve(view, name);
	const char *rest = name + strcspn(name, "/-");
	const char *address = as_address(text("%.*s", (int)(rest - name), name));

	if (found)
		return text("%s", id_of(found));
	if (!address)
		return NULL;
	if (*rest == '-')
		return as_address(rest + 1) ? text("%s-%s", address, as_address(rest + 1)) : NULL;
	return text("%s%s", address, rest);
}
