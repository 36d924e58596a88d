// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A site's profile. */
#include "config/profile.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	_cleanup_(profiles_release) struct vec profiles = {};
	const char *path = as_file(data, size);
	_cleanup_(freep) char *message = profile_load(path, true, &profiles);
	const struct profile *profile = profiles.items[0];

	if (message) {
		require(strstr(message, path) == message);
		return 0;
	}
	require(profile->devices.count && profile->gpus.count && profile->links <= GL_MAX_LINKS);
	for (const char *c = profile->name; *c; c++)
		require((u8)*c >= ' ' && *c != 0x7f);
	return 0;
}
