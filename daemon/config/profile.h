/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a node should have, so that a part that is dead at the first boot is still caught. */
#pragma once

#include "config/profile-nics.h"

/* A member that is 0 or NULL sets no requirement. docs/profiles.md describes the keys. */
struct profile {
	bool from_site;
	char *name;
	char digest[GL_NAME_SIZE];  /* of its settings */
	struct number_list devices; /* vendor << 16 | product */
	struct number_list gpus;
	u32 link_type;
	u32 links, like_siblings, cables;
	u32 width, megabytes_per_second, weight;
	u32 pcie_width, pcie_speed, nic_pcie_width, nic_pcie_speed; /* lanes, and MT/s */
	struct profile_nics nics;
	char *fingerprint;
};

/* These append to @profiles, and return NULL or a message that the caller frees. */
char *profile_load(const char *path, bool from_site, struct vec *profiles);
char *profiles_load_built_in(struct vec *profiles);
void profiles_release(struct vec *profiles);

bool number_list_has(const struct number_list *list, u32 number);
