// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The pairs of a GPU and a NIC whose traffic ACS sends through the root port. */
#include "ctl/sections/sections.h"

json_object *list_acs_redirects(const struct view *view)
{
	json_object *list = json_object_new_array(), *gpu, *redirect;

	json_for_each(gpu, view->devices) {
		json_for_each(redirect, member(gpu, "acs_redirects")) {
			json_object *pair = json_append(list, json_new());

			json_add_string(pair, "gpu", id_of(gpu));
			json_share_keys(pair, redirect, KEYS("nic", "ports"));
		}
	}
	return list;
}

void print_acs_redirects(const struct view *view)
{
	_cleanup_(json_putp) json_object *pairs = list_acs_redirects(view);
	json_object *pair, *port;

	if (length_of(pairs))
		print_heading(
			"ACS redirects these through the CPU, which slows or breaks GPUDirect RDMA:");
	json_for_each(pair, pairs) {
		json_object *nic = view_find(view, json_get_string(pair, "nic"));
		const char *ports = "";

		json_for_each(port, member(pair, "ports"))
			ports = text_join(ports, ", ", json_object_get_string(port));
		print_item(text("%s to %s, at %s",
				view_label(view, view_find(view, json_get_string(pair, "gpu"))),
				string_or(nic, "name", id_of(nic)), ports));
	}
}
