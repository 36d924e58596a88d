// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A GPU cannot be reset, nor its driver unloaded, while gpulinkd has NVML open. */
#include "ctl/fabrics/fabrics.h"

static const char *duration;

static int release(char **operands)
{
	u64 usec = 0, until_usec;
	int status = duration_argument("release", operands[0] ?: duration ?: "10min", &usec);

	if (status)
		return status;
	if (operands[0] && duration)
		return fail_usage("The duration is given twice.");
	if (usec > MAX_RELEASE_USEC)
		return fail_usage("A release lasts a day at most.");
	/* Release() needs a longer timeout, so first find out whether the daemon answers at all. */
	if (!client_get_string("Health"))
		return client_fail();
	if (!common.timeout)
		client_timeout_usec = RELEASE_TIMEOUT_USEC + 2 * USEC_PER_SEC;
	until_usec = now_usec(CLOCK_REALTIME) + usec;
	if (client_call("Release", NULL, "t", (uint64_t)usec) < 0)
		return client_fail_change();
	return print_outcome(
		"released", true, until_usec,
		text("NVML is closed. NVLinks are not watched until %s, or 'gpulinkctl resume'.",
		     moment_relative_text(until_usec)));
}

static const struct verb_option release_options[] = {
	{ "for", 0, "DURATION", "In place of the argument", .value = &duration },
	{ "duration", 0, "DURATION", .value = &duration },
	{},
};

static const struct verb verb_release = {
	.name = "release",
	.operands = "[DURATION]",
	.summary = "Let go of NVML, as for a reset (10min)",
	.options = release_options,
	.max_operands = 1,
	.run = release,
};

static int resume(char **operands)
{
	if (client_call("Resume", NULL, "") < 0)
		return client_fail_change();
	return print_outcome("released", false, 0,
			     "NVML is no longer released. NVLinks are watched again.");
}

static const struct verb verb_resume = {
	.name = "resume",
	.summary = "End a release",
	.run = resume,
};

static void print_release(const struct view *view)
{
	if (member(view->node, "released_until_usec"))
		print_field(
			COLON, "Released", WARN,
			text("NVML is not read until %s",
			     moment_relative_text(number_of(view->node, "released_until_usec"))));
}

static void print_manager(const struct view *view)
{
	json_object *device;

	json_for_each(device, view->devices) {
		if (!member(device, "fabric_manager"))
			continue;
		print_field(COLON, "Fabric", PLAIN,
			    text("the fabric manager is %s",
				 json_get_string(member(device, "fabric_manager"), "state")));
		return;
	}
}

const struct fabric_ctl nvidia_ctl = {
	.vendor = 0x10de,
	.visible_devices = "CUDA_VISIBLE_DEVICES",
	.verbs = (const struct verb *const[]){ &verb_release, &verb_resume, NULL },
	.print_health = print_release,
	.print_domains = print_manager,
};
