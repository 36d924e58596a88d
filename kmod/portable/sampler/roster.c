// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps one sampler for each device and reader as devices and drivers come and go. */
#include <gpulink/host.h>

#include "portable/sampler/sampler.h"

static struct gl_sampler *new_sampler(struct gl_roster *roster, const struct gl_reader *reader,
				      const char *device, u32 kind)
{
	struct gl_sampler *sampler = gl_host_alloc(sizeof(*sampler));
	struct gl_device_info *info;

	if (!sampler)
		return NULL;
	sampler->roster = roster;
	sampler->reader = reader;
	sampler->kind = kind;
	sampler->instance = ++roster->next_instance;
	gl_set_string(sampler->device, device);
	sampler->state = gl_host_alloc(reader->state_size);
	if (!sampler->state) {
		gl_sampler_free(sampler);
		return NULL;
	}

	gl_report_clear(&sampler->report);
	info = &sampler->report.info;
	gl_set_string(info->device, device);
	info->reader = reader->id;
	info->kind = kind;
	info->instance = sampler->instance;
	return sampler;
}

int gl_roster_add(struct gl_roster *roster, const struct gl_reader *reader, const char *device,
		  u32 kind, u64 now_ns, struct gl_sampler **ret_sampler)
{
	struct gl_sampler *sampler;
	int ret;

	gl_for_each_sampler(sampler, roster) {
		if (sampler->reader == reader && gl_streq(sampler->device, device)) {
			sampler->found = true;
			*ret_sampler = sampler;
			return 0;
		}
	}

	if (roster->n_samplers == GL_MAX_SAMPLERS)
		return -E2BIG;
	sampler = new_sampler(roster, reader, device, kind);
	if (!sampler)
		return -ENOMEM;
	sampler->found = true;
	/* What the first scan finds may have been running for months. */
	if (roster->scanned)
		sampler->restarted_ns = now_ns;
	sampler->report.restarted_ns = sampler->restarted_ns;

	ret = roster->ops->start(sampler);
	if (ret) {
		gl_sampler_free(sampler);
		return ret;
	}
	roster->samplers[roster->n_samplers++] = sampler;
	roster->ops->publish(sampler, true);
	*ret_sampler = sampler;
	return 0;
}

static bool has_bus_sampler(const struct gl_roster *roster, const char *device)
{
	const struct gl_sampler *sampler;

	gl_for_each_sampler(sampler, roster)
		if (!sampler->reader->scan && gl_streq(sampler->device, device))
			return true;
	return false;
}

int gl_roster_found(struct gl_roster *roster, const char *device, u32 kind, const char *driver,
		    u64 now_ns)
{
	int first_error = 0;

	/* Keep watching a device that was recognised only by its driver, after that is unbound. */
	if (!kind && !has_bus_sampler(roster, device))
		return 0;

	for (const struct gl_reader *const *reader = roster->readers; *reader; reader++) {
		struct gl_sampler *sampler;
		int ret;

		if ((*reader)->scan || ((*reader)->driver && !gl_streq((*reader)->driver, driver)))
			continue;
		ret = gl_roster_add(roster, *reader, device, kind ? kind : GPULINK_KIND_GPU, now_ns,
				    &sampler);
		if (!first_error)
			first_error = ret;
	}
	return first_error;
}

static void retire(struct gl_roster *roster, unsigned int index)
{
	struct gl_sampler *sampler = roster->samplers[index];

	roster->samplers[index] = roster->samplers[--roster->n_samplers];
	roster->ops->retire(sampler);
}

void gl_roster_end_scan(struct gl_roster *roster)
{
	for (unsigned int i = roster->n_samplers; i--;) {
		if (roster->samplers[i]->found)
			roster->samplers[i]->found = false;
		else
			retire(roster, i);
	}
	roster->scanned = true;
}

void gl_roster_forget(struct gl_roster *roster, const char *device, bool driver_only)
{
	for (unsigned int i = roster->n_samplers; i--;) {
		const struct gl_sampler *sampler = roster->samplers[i];

		if (gl_streq(sampler->device, device) && (!driver_only || sampler->reader->driver))
			retire(roster, i);
	}
}

void gl_roster_retire_all(struct gl_roster *roster)
{
	while (roster->n_samplers)
		retire(roster, roster->n_samplers - 1);
}
