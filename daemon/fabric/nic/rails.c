// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A rail is the NIC through which a GPU reaches the network. One that has never worked, or only
 * slowly, looks like a spare or a management NIC, until a witness says that it is a rail.
 */
#include <fnmatch.h>

#include "fabric/nic/nic.h"
#include "judge/expectation-witnesses.h"
#include "config/profile-nics.h"

static bool is_port(const struct link *link)
{
	return link_traits(link)->leaves_node;
}

static struct link *first_port(const struct device *nic)
{
	struct link *link;

	vec_for_each(link, &nic->links)
		if (is_port(link))
			return link;
	return NULL;
}

bool nic_is_accepted_as_down(const struct device *nic)
{
	const struct link *port = first_port(nic);

	return (port && link_is_accepted_as_down(port)) || nic->record.accepted;
}

/* Takes the NIC into the fabric, with the port that has worked, or else its first. */
static void vouch(struct device *nic, u32 witness, u64 bandwidth)
{
	struct link *link, *best = first_port(nic);

	if (nic->role == NIC_EXCLUDED || nic->role == NIC_SWITCH_MANAGEMENT ||
	    (device_is_outside_fabric(nic) && nic_is_accepted_as_down(nic)))
		return;
	nic->role = NIC_FABRIC;
	nic->expected.presence |= witness;
	vec_for_each(link, &nic->links) {
		link_learn_use(link);
		if (is_port(link) && link->record.expected &&
		    (!best->record.expected ||
		     link->record.best_bandwidth > best->record.best_bandwidth))
			best = link;
	}
	if (!best)
		return;
	link_vouch(best, witness);
	link_raise_baseline(best, (struct link_rate){ .bandwidth = bandwidth }, witness);
}

static void expect_site_nics(struct node *node)
{
	const struct profile *profile = node->profile;
	_cleanup_(freep) struct nic_facts *facts =
		must(calloc(node->devices.count + 1, sizeof(*facts)));
	unsigned int count = 0, gpus = 0, missing = 0;
	struct device *nics[GL_MAX_DEVICES], *nic;
	const struct device *board[GL_MAX_DEVICES], *gpu;
	int matches[MAX_PROFILE_NICS];

	vec_for_each(gpu, &node->devices)
		if (device_in_profile(profile, gpu))
			board[gpus++] = gpu;
	node_for_each_kind(nic, node, GPULINK_KIND_NIC) {
		if (nic->role == NIC_SWITCH_MANAGEMENT)
			continue;
		facts[count] = (struct nic_facts){ .name = nic->name,
						   .bandwidth = device_best_port_rate(nic),
						   .in_fabric = !device_is_outside_fabric(nic) };
		/* The ports above a NIC that a guest has always had are not read. */
		facts[count].in_fabric |= nic->info.state == GPULINK_DEVICE_STATE_PASSTHROUGH;
		for (unsigned int i = 0; i < gpus; i++)
			facts[count].distances[i] = nic->links.count ?
							    device_pcie_distance(nic, board[i]) :
							    DISTANCE_UNKNOWN;
		nics[count++] = nic;
	}
	profile_match_nics(profile, facts, count, gpus, matches);

	for (unsigned int i = 0; i < profile->nics.count; i++)
		missing += matches[i] < 0;
	for (unsigned int i = 0; i < profile->nics.count; i++) {
		const struct profile_nic *wanted = &profile->nics.items[i];
		_cleanup_(freep) char *name = NULL;

		if (matches[i] >= 0) {
			vouch(nics[matches[i]], WITNESS_SITE, wanted->bandwidth);
			continue;
		}
		name = profile_nic_text(wanted,
					wanted->gpu < gpus ? board[wanted->gpu]->record.id : "");
		shortage_add(&node->expected.nics, missing, WITNESS_SITE,
			     "The node lacks %s; it has %u of the %u NICs of its profile (%s)",
			     name, profile->nics.count - missing, profile->nics.count,
			     profile->name);
	}
}

static bool goes_by(const struct device *nic, const char *pattern)
{
	const struct link *link;

	vec_for_each(link, &nic->links)
		if (link->seen.interface[0] && fnmatch(pattern, link->seen.interface, 0) == 0)
			return true;
	return gl_streq(pattern, nic->record.id) ||
	       (nic->name[0] && fnmatch(pattern, nic->name, 0) == 0);
}

/* Its name is not known while it is lost or has no driver, and the probe knows more of its names.
 */
static bool may_go_by_any(const struct node *node, const struct device *nic)
{
	const char *pattern;

	vec_for_each(pattern, &node->config->fabric)
		if (goes_by(nic, pattern))
			return false;
	return nic->info.flags & (GPULINK_REPORT_FLAGS_NAMED | GPULINK_REPORT_FLAGS_EXCLUDED) ||
	       (!nic->name[0] && !device_is_outside_fabric(nic));
}

/* A pattern may be meant for other nodes, so it is missed only if nothing else is named. */
static void expect_named_nics(struct node *node)
{
	unsigned int missing = 0, unnamed = 0, named = 0;
	const char *pattern, *first = NULL;
	struct device *nic;

	node_for_each_kind(nic, node, GPULINK_KIND_NIC) {
		if (nic->info.flags & GPULINK_REPORT_FLAGS_NAMED)
			vouch(nic, WITNESS_HARDWARE, 0);
		named += !!(nic->info.flags & GPULINK_REPORT_FLAGS_NAMED);
		unnamed += may_go_by_any(node, nic);
	}
	vec_for_each(pattern, &node->config->fabric) {
		bool found = named && strpbrk(pattern, "*?[");

		node_for_each_kind(nic, node, GPULINK_KIND_NIC)
			found |= goes_by(nic, pattern);
		missing += !found;
		first = first ?: found ? NULL : pattern;
	}
	if (missing > unnamed)
		shortage_add(&node->expected.nics, missing - unnamed, WITNESS_HARDWARE,
			     "The node has no NIC %s, which Fabric= names", first);
}

static bool any_nic_is_beside_a_gpu(const struct node *node)
{
	const struct device *gpu, *nic;

	node_for_each_kind(gpu, node, GPULINK_KIND_GPU)
		node_for_each_kind(nic, node, GPULINK_KIND_NIC)
			if (devices_share_root_port(nic, gpu))
				return true;
	return false;
}

/* Of a device that a guest has always had, only the host bridge is known, and no port above it. */
static bool is_unplaced(const struct device *device)
{
	return device->info.state == GPULINK_DEVICE_STATE_PASSTHROUGH && !device->links.count;
}

bool nic_is_beside_a_gpu(const struct node *node, const struct device *nic)
{
	const struct device *gpu;

	node_for_each_kind(gpu, node, GPULINK_KIND_GPU)
		if (devices_share_root_port(nic, gpu) ||
		    ((is_unplaced(gpu) || is_unplaced(nic)) &&
		     device_pcie_distance(nic, gpu) == DISTANCE_PHB &&
		     any_nic_is_beside_a_gpu(node)))
			return true;
	return false;
}

static unsigned int count_gpus(const struct node *node)
{
	unsigned int gpus = node_count_kind(node, GPULINK_KIND_GPU);

	/* A console's GPU needs no rail. */
	return gpus - (gpus > 1 && gpus % 2);
}

bool nics_share_out(const struct node *node, unsigned int nics)
{
	unsigned int gpus = count_gpus(node);

	return is_power_of_two(nics) || (nics && gpus && (nics % gpus == 0 || gpus % nics == 0));
}

/* A rate is 0 for a NIC that has never worked, and 1 if it has and tells none. */
static bool is_slower(u64 rate, u64 other)
{
	return other && (!rate || (rate > 1 && bandwidth_is_below(rate, other)));
}

/* How a NIC stands among all those that work better than it does. */
struct standing {
	unsigned int better;
	bool only_rail; /* of a GPU that it is beside */
	bool as_near;	/* to some GPU as any better one is */
};

static struct standing find_standing(const struct node *node, const struct device *nic)
{
	_cleanup_(vec_release) struct vec better = {};
	struct standing standing = {};
	struct device *gpu, *other;

	node_for_each_kind(other, node, GPULINK_KIND_NIC)
		if (!device_is_outside_fabric(other) &&
		    is_slower(device_best_port_rate(nic), device_best_port_rate(other)))
			vec_append(&better, other);
	standing.better = better.count;
	if (!better.count && !device_is_outside_fabric(nic))
		return standing;

	node_for_each_kind(gpu, node, GPULINK_KIND_GPU) {
		enum distance own = device_pcie_distance(nic, gpu), nearest = DISTANCE_UNKNOWN;

		vec_for_each(other, &better)
			nearest = min(nearest, device_pcie_distance(other, gpu));
		standing.only_rail |= own <= DISTANCE_PXB && nearest > DISTANCE_PXB;
		standing.as_near |= own <= nearest;
	}
	return standing;
}

static const char *link_layer(const struct device *nic)
{
	const struct link *port = first_port(nic);

	return port ? port->seen.link_layer : "";
}

/* The NICs of one model in the same kind of place, as one of them sees them. */
struct siblings {
	u64 usual; /* the most common rate */
	unsigned int good, bad;
	unsigned int worse; /* than this one, and so the first to be suspected */
};

static struct siblings find_siblings(const struct node *node, const struct device *nic)
{
	bool beside = nic_is_beside_a_gpu(node, nic);
	unsigned int count = 0, most = 0;
	struct siblings siblings = {};
	const struct device *other;
	u64 rates[GL_MAX_DEVICES];

	node_for_each_kind(other, node, GPULINK_KIND_NIC)
		if (other->role <= NIC_MANAGEMENT && devices_alike(other, nic) &&
		    (!link_layer(other)[0] || !link_layer(nic)[0] ||
		     gl_streq(link_layer(other), link_layer(nic))) &&
		    nic_is_beside_a_gpu(node, other) == beside)
			rates[count++] = device_best_port_rate(other);

	for (unsigned int i = 0; i < count; i++) {
		unsigned int same = 0;

		for (unsigned int j = 0; j < count; j++)
			same += rates[i] && rates[j] == rates[i];
		if (same > most || (same == most && rates[i] > siblings.usual)) {
			most = same;
			siblings.usual = rates[i];
		}
	}
	for (unsigned int i = 0; i < count; i++) {
		siblings.good += rates[i] && !is_slower(rates[i], siblings.usual);
		siblings.worse += is_slower(rates[i], device_best_port_rate(nic));
	}
	siblings.bad = count - siblings.good;
	return siblings;
}

/* How many of the bad ones would make a set of rails of the good ones; 0 if this is none of them.
 */
static unsigned int find_gap(const struct node *node, const struct device *nic,
			     const struct siblings *siblings)
{
	if (!is_slower(device_best_port_rate(nic), siblings->usual) ||
	    nics_share_out(node, siblings->good))
		return 0;
	for (unsigned int gap = 1; gap <= siblings->bad; gap++)
		if (nics_share_out(node, siblings->good + gap))
			return siblings->worse < gap ? gap : 0;
	return 0;
}

static bool is_cabled(const struct device *nic)
{
	const struct link *link;

	vec_for_each(link, &nic->links)
		if (is_port(link) && (link->record.witnesses & WITNESS_CABLED ||
				      link->seen.flags & GPULINK_LINK_FLAGS_CONNECTED))
			return true;
	return false;
}

static void doubt_rail(struct node *node, const struct device *nic)
{
	if (!nic_is_accepted_as_down(nic))
		doubt(node, DOUBT_NICS,
		      "the NIC %s, which has never worked as well as its siblings", nic->record.id);
}

/* It has no driver, or is in a guest's hands. */
static void expect_portless(struct node *node, struct device *nic, const struct standing *standing)
{
	struct siblings siblings = find_siblings(node, nic);
	bool whole_set = !siblings.good && siblings.bad > standing->better &&
			 nics_share_out(node, siblings.bad);

	if (nic->info.state &&
	    (!standing->better || standing->only_rail ||
	     (standing->as_near && (whole_set || find_gap(node, nic, &siblings)))))
		vouch(nic, WITNESS_HARDWARE, 0);
}

static void expect_rail(struct node *node, struct device *nic)
{
	struct standing standing = find_standing(node, nic);
	struct siblings siblings;
	unsigned int gap;

	if (!first_port(nic) && !device_vendor_feed(nic)) {
		expect_portless(node, nic, &standing);
		return;
	}
	/* Each GPU has a better NIC that is nearer, or this is among the best. */
	if (!standing.as_near)
		return;
	siblings = find_siblings(node, nic);
	gap = find_gap(node, nic, &siblings);

	if (nic->role == NIC_IDLE && is_cabled(nic)) {
		if (gap || standing.only_rail || standing.better < count_gpus(node))
			vouch(nic, WITNESS_CABLED, 0);
		else if (!nic_is_beside_a_gpu(node, nic))
			doubt_rail(node, nic);
	}
	if (gap && siblings.good >= clear_majority(siblings.good + gap))
		vouch(nic, WITNESS_SIBLINGS, siblings.usual > 1 ? siblings.usual : 0);
	else if (gap || (standing.only_rail && siblings.good == 1 && siblings.bad == 1))
		doubt_rail(node, nic);
}

void expect_rails(struct node *node)
{
	struct device *nic;

	if (node->profile && node->profile->nics.count)
		expect_site_nics(node);
	node_for_each_kind(nic, node, GPULINK_KIND_NIC)
		if (nic->record.on_bus && nic->role <= NIC_MANAGEMENT)
			expect_rail(node, nic);
	if (node->config->fabric.count)
		expect_named_nics(node);
}
