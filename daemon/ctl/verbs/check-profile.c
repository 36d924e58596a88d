// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <strings.h>

#include <gpulink/names.h>

#include "ctl/verbs/check-profile.h"
#include "ctl/format/text.h"

static bool on_board(const struct profile *profile, json_object *device)
{
	return is_gpu(device) && !has_value(device, "state", "lost") &&
	       number_list_has(&profile->devices,
			       number_of(device, "vendor") << 16 | number_of(device, "product"));
}

static const char *check_gpus(const struct profile *profile, const struct view *view)
{
	const char *wanted = "";
	unsigned int count = 0;
	json_object *device;

	json_for_each(device, view->devices)
		count += on_board(profile, device);
	if (number_list_has(&profile->gpus, count))
		return NULL;
	for (unsigned int i = 0; i < profile->gpus.count; i++)
		wanted = text_join(wanted, " or ", text("%u", profile->gpus.items[i]));
	return text("%s of type %04x:%04x instead of %s", text_count(count, "GPU"),
		    profile->devices.items[0] >> 16, profile->devices.items[0] & U16_MAX, wanted);
}

static bool is_board_link(const struct profile *profile, const struct view *view, json_object *link)
{
	json_object *peer = view_device_of(view, json_get_string(link, "peer"));

	return has_value(link, "type", gl_link_type_name(profile->link_type)) && link_works(link) &&
	       (profile->link_type != GPULINK_LINK_TYPE_XGMI || !has_value(peer, "kind", "cpu"));
}

static bool is_direct(const struct profile *profile, json_object *path)
{
	return has_value(path, "type", gl_link_type_name(profile->link_type)) &&
	       number_of(path, "hops") == 1;
}

/* Older drivers list no ports, and only count the links of each pair. */
static u64 count_links(const struct profile *profile, const struct view *view, json_object *gpu)
{
	u64 by_port = 0, by_path = 0;
	json_object *link, *path;

	json_for_each(link, view->links)
		by_port += id_within(id_of(link), id_of(gpu)) && is_board_link(profile, view, link);
	json_for_each(path, view->paths)
		if (id_within(id_of(path), id_of(gpu)) && is_direct(profile, path))
			by_path += number_of(path, "links");
	return max(by_port, by_path);
}

static const char *check_link_counts(const struct profile *profile, const struct view *view)
{
	const char *noun = text("%s link", gl_link_type_name(profile->link_type));
	u64 wanted = profile->links;
	json_object *gpu;

	json_for_each(gpu, view->devices)
		if (profile->like_siblings && on_board(profile, gpu))
			wanted = max(wanted, count_links(profile, view, gpu));
	json_for_each(gpu, view->devices) {
		u64 count = count_links(profile, view, gpu);

		if (on_board(profile, gpu) && count < wanted)
			return text("%s has %s instead of %llu", id_of(gpu),
				    text_count(count, noun), wanted);
	}
	return NULL;
}

/* An idle link is slow on purpose, so what counts is the speed that both its ends can do. */
static const char *check_uplink(json_object *link, u32 wanted_width, u32 wanted_speed)
{
	u64 width = number_of(link, "width"), speed = number_of(link, "max_speed");

	if (width && width < wanted_width)
		return text("%s has %s instead of %u", id_of(link), text_count(width, "lane"),
			    wanted_width);
	if (speed && speed < wanted_speed)
		return text("%s can do %g GT/s instead of %g", id_of(link), (double)speed / 1e3,
			    wanted_speed / 1e3);
	return NULL;
}

/* A figure that the driver does not give is no shortfall. */
static const char *check_link(const struct profile *profile, const struct view *view,
			      json_object *link)
{
	u64 width = number_of(link, "width"), bandwidth = number_of(link, "bandwidth");
	u64 wanted_bandwidth = profile->megabytes_per_second * 1000000ULL;

	if (!on_board(profile, view_device_of(view, id_of(link))))
		return NULL;
	if (has_value(link, "type", "pcie"))
		return check_uplink(link, profile->pcie_width, profile->pcie_speed);
	if (!is_board_link(profile, view, link) || has_value(link, "state", "sleep"))
		return NULL;
	if (width && width < profile->width)
		return text("%s has %s instead of %u", id_of(link), text_count(width, "lane"),
			    profile->width);
	if (bandwidth && bandwidth_is_below(bandwidth, wanted_bandwidth))
		return text("%s has %s GB/s instead of %s", id_of(link), text_gigabytes(bandwidth),
			    text_gigabytes(wanted_bandwidth));
	return NULL;
}

/* Of its fastest port that is up: 0 if none is, and 1 if that tells no rate. */
static u64 nic_bandwidth(const struct view *view, json_object *nic)
{
	json_object *link;
	u64 best = 0;

	json_for_each(link, view->links)
		if (id_within(id_of(link), id_of(nic)) && !has_value(link, "type", "pcie") &&
		    link_works(link))
			best = max(best, number_of(link, "bandwidth") ?: 1);
	return best;
}

static enum distance distance_to(json_object *gpu, json_object *nic)
{
	json_object *way;

	json_for_each(way, member(gpu, "nics"))
		for (enum distance distance = 0; distance < DISTANCE_UNKNOWN; distance++)
			if (has_value(way, "id", id_of(nic)) &&
			    has_value(way, "distance", distance_name(distance)))
				return distance;
	return DISTANCE_UNKNOWN;
}

static const char *check_nic(const struct profile *profile, const struct view *view,
			     const struct profile_nic *wanted, json_object *nic)
{
	const char *name = text_join(json_get_string(nic, "name"), " at ", id_of(nic));
	const char *shortfall = NULL;
	u64 bandwidth = nic_bandwidth(view, nic);
	json_object *link;

	if (!bandwidth)
		return text("the NIC %s is down", name);
	if (bandwidth > 1 && bandwidth_is_below(bandwidth, wanted->bandwidth))
		return text("the NIC %s has %g Gb/s instead of %g", name,
			    (double)bandwidth / BYTES_PER_GIGABIT,
			    (double)wanted->bandwidth / BYTES_PER_GIGABIT);
	json_for_each(link, view->links)
		if (!shortfall && id_within(id_of(link), id_of(nic)) &&
		    has_value(link, "type", "pcie"))
			shortfall = check_uplink(link, profile->nic_pcie_width,
						 profile->nic_pcie_speed);
	return shortfall ? text("%s, above the NIC %s", shortfall, name) : NULL;
}

static const char *check_nics(const struct profile *profile, const struct view *view)
{
	struct nic_facts *facts =
		text_keep(must(calloc(length_of(view->devices) + 1, sizeof(*facts))));
	_cleanup_(vec_release) struct vec gpus = {}, nics = {};
	const char *shortfall = NULL;
	int matches[MAX_PROFILE_NICS];
	json_object *device;

	json_for_each(device, view->devices)
		if (on_board(profile, device) && gpus.count < GL_MAX_DEVICES)
			vec_append(&gpus, device);
	json_for_each(device, view->devices) {
		struct nic_facts *nic = &facts[nics.count];

		if (!has_value(device, "kind", "nic") || has_value(device, "state", "lost") ||
		    has_value(device, "role", "switch-management") || nics.count == GL_MAX_DEVICES)
			continue;
		nic->name = json_get_string(device, "name");
		nic->bandwidth = nic_bandwidth(view, device);
		nic->in_fabric = device_matters(device);
		for (unsigned int i = 0; i < gpus.count; i++)
			nic->distances[i] = distance_to(gpus.items[i], device);
		vec_append(&nics, device);
	}
	profile_match_nics(profile, facts, nics.count, gpus.count, matches);

	for (unsigned int i = 0; i < profile->nics.count && !shortfall; i++) {
		const struct profile_nic *wanted = &profile->nics.items[i];
		json_object *gpu = wanted->gpu < gpus.count ? gpus.items[wanted->gpu] : NULL;

		if ((unsigned int)matches[i] < nics.count)
			shortfall = check_nic(profile, view, wanted, nics.items[matches[i]]);
		else
			shortfall = text("the node lacks %s",
					 (char *)text_keep(profile_nic_text(wanted, id_of(gpu))));
	}
	return shortfall;
}

static const char *check_paths(const struct profile *profile, const struct view *view)
{
	json_object *path;
	u64 cables = 0;

	json_for_each(path, view->paths) {
		if (is_direct(profile, path))
			cables += number_of(path, "links");
		if (profile->weight &&
		    has_value(path, "type", gl_link_type_name(profile->link_type)) &&
		    number_of(path, "weight") > profile->weight)
			return text("%s has weight %llu instead of %u", id_of(path),
				    number_of(path, "weight"), profile->weight);
	}
	if (cables < profile->cables)
		return text("%s instead of %u", text_count(cables, "cable"), profile->cables);
	return NULL;
}

const char *profile_shortfall(const struct profile *profile, const struct view *view)
{
	const char *fingerprint = json_get_string(view->node, "fingerprint");
	const char *shortfall = check_gpus(profile, view) ?: check_link_counts(profile, view);
	json_object *link;

	json_for_each(link, view->links)
		shortfall = shortfall ?: check_link(profile, view, link);
	shortfall = shortfall ?: check_paths(profile, view) ?: check_nics(profile, view);
	if (!shortfall && profile->fingerprint &&
	    strcasecmp(profile->fingerprint, fingerprint) != 0)
		return text("the fingerprint is %s instead of %s", fingerprint,
			    profile->fingerprint);
	return shortfall;
}
