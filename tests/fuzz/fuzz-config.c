// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* gpulinkd.conf */
#include "config/config.h"
#include "fuzz.h"

char *__wrap_profile_load(const char *path, bool from_site, struct vec *profiles);
char *__wrap_profiles_load_built_in(struct vec *profiles);

/* The input must not get to open files of its choice. Profiles have a target of their own. */
char *__wrap_profile_load(const char *path, bool from_site, struct vec *profiles)
{
	return NULL;
}

char *__wrap_profiles_load_built_in(struct vec *profiles)
{
	return NULL;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct command_line command_line = { .config_file = as_file(data, size) };
	_cleanup_(config_release) struct config config = {};
	_cleanup_(freep) char *message = config_load(&config, &command_line);

	if (message) {
		require(strstr(message, command_line.config_file) == message);
		return 0;
	}
	require(config.interval_ns >= GPULINK_MIN_INTERVAL_MS * NSEC_PER_MSEC);
	require(config.interval_ns <= GPULINK_MAX_INTERVAL_MS * NSEC_PER_MSEC);
	require(config.grace_ns >= 0 && config.quiet_ns > 0 && config.flap_gap_ns > 0);
	require(config.source <= SOURCE_DIRECT && config.slot_order <= GL_SLOT_ORDER_MAX);
	return 0;
}
