// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What could have gone wrong without showing in any counter. */
#include <gpulink/names.h>

#include "explain/explain.h"
#include "history/sums.h"
#include "model/coverage.h"

#define COUNTED_ASPECTS (OF(PCIE_ERRORS) | OF_LINKS | OF(CONGESTION))

static void add_subject(json_object *array, const char *what, const char *why, const char *subject)
{
	json_object *entry = NULL;

	for (size_t i = 0; i < json_object_array_length(array) && !entry; i++) {
		entry = json_object_array_get_idx(array, i);
		if (!gl_streq(json_get_string(entry, "what"), what) ||
		    !gl_streq(json_get_string(entry, "why"), why))
			entry = NULL;
	}
	if (!entry) {
		entry = json_append(array, json_new());
		json_add_string(entry, "what", what);
		json_add_string(entry, "why", why);
		json_add_array(entry, "subjects");
	}
	json_append(json_object_object_get(entry, "subjects"), json_object_new_string(subject));
}

static bool has_links_beyond_pcie(const struct device *device)
{
	const struct link *link;

	return device->expected.fabric || device->expected.cables ||
	       vec_find(link, &device->links, !link_traits(link)->uplink && link->record.expected);
}

json_object *explain_unobserved(const struct node *node)
{
	json_object *array = must(json_object_new_array());
	const struct device *device;

	vec_for_each(device, &node->devices) {
		if (device->excluded) {
			add_subject(array, "presence", "the device is excluded", device->record.id);
			continue;
		}
		for_each_aspect(aspect, device) {
			struct coverage coverage;

			if (!(COUNTED_ASPECTS & BIT(aspect)) ||
			    (aspect > ASPECT_TOPOLOGY && !has_links_beyond_pcie(device)))
				continue;
			/* What is stale is so only for now, and the window has its own record of
			 * that. */
			coverage = coverage_of(node, device, aspect);
			if (!gl_streq(coverage.status, "observed") &&
			    !gl_streq(coverage.status, "stale"))
				add_subject(array, aspect_name(aspect), coverage.detail,
					    device->record.id);
		}
	}
	return array;
}

void explain_saturated(json_object *unobserved, const struct vec *parts)
{
	const struct part_sums *part;

	vec_for_each(part, parts)
		for (unsigned int counter = 1; counter < GL_COUNTERS; counter++)
			if (counter_set_has(part->saturated, counter))
				add_subject(unobserved, gl_counter_name(counter),
					    "the counter was at its maximum", part->subject);
}
