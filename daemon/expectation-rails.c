// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A rail is the NIC through which a GPU reaches the network. One that has never worked, or only
 * slowly, looks like a spare or a management NIC, until a witness says that it is a rail.
 */
#include <fnmatch.h>

#include "affinity.h"
#include "expectation-witnesses.h"
#include "profile-nics.h"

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

static bool is_given_up(const struct device *nic)
{
	const struct link *port = first_port(nic);

	return (port && link_is_given_up(port)) || nic->record.accepted;
}

/* Takes the NIC into the fabric, with the port that has worked, or else its first. */
static void vouch(struct device *nic, u32 witness, u64 bandwidth)
{
	struct link *link, *best = first_port(nic);

	if (nic->role == NIC_EXCLUDED || nic->role == NIC_SWITCH_MANAGEMENT ||
	    (device_is_bystander(nic) && is_given_up(nic)))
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
		if (device_on_board(profile, gpu))
			board[gpus++] = gpu;
	node_for_each_kind(nic, node, GPULINK_KIND_NIC) {
		if (nic->role == NIC_SWITCH_MANAGEMENT)
			continue;
		facts[count] = (struct nic_facts){ .name = nic->name,
						   .bandwidth = nic_best_bandwidth(nic),
						   .in_fabric = !device_is_bystander(nic) };
		for (unsigned int i = 0; i < gpus; i++)
			facts[count].distances[i] = device_pcie_distance(nic, board[i]);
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
		quota_claim(&node->expected.nics, missing, WITNESS_SITE,
			    "The node lacks %s; it has %u of the %u NICs of its profile (%s)", name,
			    profile->nics.count - missing, profile->nics.count, profile->name);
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
	       (!nic->name[0] && !device_is_bystander(nic));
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
		quota_claim(&node->expected.nics, missing - unnamed, WITNESS_HARDWARE,
			    "The node has no NIC %s, which Fabric= names", first);
}

static bool is_beside_a_gpu(const struct node *node, const struct device *nic)
{
	const struct device *gpu;

	node_for_each_kind(gpu, node, GPULINK_KIND_GPU)
		if (nic_is_beside(nic, gpu))
			return true;
	return false;
}

static bool is_better(const struct device *other, const struct device *nic)
{
	return !device_is_bystander(other) && nic_best_bandwidth(other) &&
	       (!nic_best_bandwidth(nic) ||
		(nic_best_bandwidth(nic) > 1 &&
		 bandwidth_is_below(nic_best_bandwidth(nic), nic_best_bandwidth(other))));
}

/* How a NIC stands among those that work better than it does. */
struct standing {
	unsigned int better, gpus;
	bool only_rail; /* of a GPU that it is beside */
	bool as_near;	/* to some GPU as any better one is */
};

static struct standing find_standing(const struct node *node, const struct device *nic)
{
	_cleanup_(vec_release) struct vec better = {};
	struct standing standing = {};
	struct device *gpu, *other;

	node_for_each_kind(other, node, GPULINK_KIND_NIC)
		if (is_better(other, nic))
			vec_append(&better, other);
	standing.better = better.count;
	if (!better.count && !device_is_bystander(nic))
		return standing;

	node_for_each_kind(gpu, node, GPULINK_KIND_GPU) {
		enum distance own = device_pcie_distance(nic, gpu), nearest = DISTANCE_UNKNOWN;

		vec_for_each(other, &better)
			nearest = min(nearest, device_pcie_distance(other, gpu));
		standing.only_rail |= own <= DISTANCE_PXB && nearest > DISTANCE_PXB;
		standing.as_near |= own <= nearest;
		standing.gpus++;
	}
	/* A console's GPU needs no rail. */
	standing.gpus -= standing.gpus > 1 && standing.gpus % 2;
	return standing;
}

/* Some GPU would be short of a rail without it. */
static bool is_needed(const struct standing *standing)
{
	return standing->only_rail || (standing->as_near && standing->better < standing->gpus);
}

/* The better ones cannot be shared out evenly among the GPUs either. */
static bool fills_a_gap(const struct standing *standing)
{
	return standing->only_rail ||
	       (is_needed(standing) && standing->better && standing->gpus % standing->better);
}

static const char *link_layer(const struct device *nic)
{
	const struct link *port = first_port(nic);

	return port ? port->seen.link_layer : "";
}

static void expect_like_rails(struct node *node, struct device *nic)
{
	bool beside = is_beside_a_gpu(node, nic);
	unsigned int count = 0, needed;
	u64 rates[GL_MAX_DEVICES], usual;
	const struct device *other;

	node_for_each_kind(other, node, GPULINK_KIND_NIC) {
		struct standing standing;

		if (!devices_alike(other, nic) || !gl_streq(link_layer(other), link_layer(nic)) ||
		    is_beside_a_gpu(node, other) != beside)
			continue;
		standing = find_standing(node, other);
		if (!device_is_bystander(other) || fills_a_gap(&standing))
			rates[count++] = nic_best_bandwidth(other);
	}
	needed = count == 3 ? 2 : clear_majority(count);
	usual = value_reached_by(rates, count, needed);

	if (usual > nic_best_bandwidth(nic))
		vouch(nic, WITNESS_SIBLINGS, usual > 1 ? usual : 0);
	else if (count == 2 && rates[0] > nic_best_bandwidth(nic) && !is_given_up(nic))
		doubt(node, "the NIC %s, which has never worked as well as its sibling",
		      nic->record.id);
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

static void expect_rail(struct node *node, struct device *nic)
{
	struct standing standing = find_standing(node, nic);
	bool shows_no_port = !first_port(nic) && !device_vendor_feed(nic);

	if (shows_no_port) {
		if (nic->info.state && (fills_a_gap(&standing) || !standing.better))
			vouch(nic, WITNESS_HARDWARE, 0);
		return;
	}
	if (nic->role == NIC_IDLE && is_cabled(nic) && is_needed(&standing))
		vouch(nic, WITNESS_CABLED, 0);
	if (standing.better && fills_a_gap(&standing))
		expect_like_rails(node, nic);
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

/* One that is accepted as dead, excluded or lent to a guest is still in its place. */
static bool holds_a_place(const struct device *nic)
{
	return !device_is_bystander(nic) || is_given_up(nic) || nic->role == NIC_EXCLUDED ||
	       nic->state == GPULINK_DEVICE_STATE_PASSTHROUGH;
}

static unsigned int count_beside(const struct node *node, const struct device *gpu, u32 kind)
{
	const struct device *other;
	unsigned int count = 0;

	node_for_each_kind(other, node, kind)
		count += holds_a_place(other) && (other == gpu || nic_is_beside(other, gpu));
	return count;
}

/* An excluded NIC is never read, so where it sits is known only from before. */
static unsigned int count_unplaced(const struct node *node)
{
	const struct device *nic;
	unsigned int count = 0;

	node_for_each_kind(nic, node, GPULINK_KIND_NIC)
		count += nic->role == NIC_EXCLUDED && !nic->links.count;
	return count;
}

static void doubt_number_of_nics(struct node *node, const struct vec *group, unsigned int served)
{
	const struct device *nic;
	unsigned int nics = 0;

	node_for_each_kind(nic, node, GPULINK_KIND_NIC)
		nics += nic->record.on_bus && holds_a_place(nic);
	if ((served && served + 1 == group->count) ||
	    (!served && nics > 2 && nics + 1 == group->count && !node->record.accepted_nics))
		doubt(node, "the number of NICs, which is one short of a NIC for each GPU");
	else if (served == group->count && nics == served + 1 && is_power_of_two(nics))
		doubt(node, "the number of GPUs, which is one short of a GPU for each NIC");
}

/* A NIC that is not on the bus shows only by the gap that it leaves. */
void expect_nics_beside(struct node *node, const struct vec *group)
{
	unsigned int usual, served = 0, lacking = 0, sharing = 1, unplaced = count_unplaced(node);
	u64 counts[GL_MAX_DEVICES], sorted[GL_MAX_DEVICES];
	struct device *gpu;

	if (node->profile && node->profile->nics.count)
		return;
	for (unsigned int i = 0; i < group->count; i++) {
		sorted[i] = counts[i] = count_beside(node, group->items[i], GPULINK_KIND_NIC);
		served += counts[i] > 0;
	}
	usual = value_reached_by(sorted, group->count, clear_majority(group->count));

	for (unsigned int i = 0; usual && i < group->count; i++) {
		gpu = group->items[i];
		sharing = max(count_beside(node, gpu, GPULINK_KIND_GPU), 1U);
		gpu->expected.has_nic = counts[i] >= min(usual, sharing);
		/* Where a GPU that has gone away was is not always known. */
		if (!gpu->expected.has_nic && gpu->present && gpu->info.host_bridge[0]) {
			gpu->expected.nic = WITNESS_SIBLINGS;
			lacking++;
		}
	}
	if (lacking <= unplaced * sharing)
		vec_for_each(gpu, group)
			gpu->expected.nic = 0;
	if (!lacking && !unplaced)
		doubt_number_of_nics(node, group, served);
}
