// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>

#include "output/describe.h"

#include "commands.h"

void obey_export(const struct node *node, json_object *reply)
{
	const char *refusal = profile_export_refusal(node);
	char *profile;

	if (refusal) {
		json_object_object_add(reply, "refusal", json_object_new_string(refusal));
		return;
	}
	profile = profile_export(node);
	json_object_object_add(reply, "profile", json_object_new_string(profile));
	free(profile);
}
