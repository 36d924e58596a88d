// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Most management NICs can do RDMA too, and their faults must not drain a node.
 * Nothing in the kernel says what a NIC is for, so it is told from the best rate
 * that the NIC has had, and from where it sits.
 */
#include <fnmatch.h>

#include "fabric/nic/nic.h"
#include "judge/expectation-witnesses.h"

/* 25 Gb/s. No GPU fabric is as slow. */
#define MANAGEMENT_BANDWIDTH 3125000000ULL

/* So many virtual functions of one kind in a guest are its GPUs' rails. */
#define MIN_VIRTUAL_RAILS 4

#define RAILS_PER_FASTER_NIC 4

static bool is_port(const struct link *link)
{
	return link_traits(link)->leaves_node;
}

static bool is_infiniband(const struct device *nic)
{
	const struct link *link;

	vec_for_each(link, &nic->links)
		if (gl_streq(link->seen.link_layer, "infiniband"))
			return true;
	return false;
}

bool nic_has_expected_port(const struct device *nic)
{
	const struct link *link;

	vec_for_each(link, &nic->links)
		if (is_port(link) && link->record.expected)
			return true;
	return false;
}

static bool is_reported(const struct device *nic)
{
	const struct feed *feed = device_vendor_feed(nic);

	return feed && feed->report.sampled_ns;
}

static bool is_named(const struct node *node, const struct device *nic)
{
	const char *pattern;

	vec_for_each(pattern, &node->config->fabric)
		if (gl_streq(pattern, nic->record.id) || fnmatch(pattern, nic->name, 0) == 0)
			return true;
	return false;
}

/* It has a driver and is not reported, because the configuration has changed. */
static bool is_named_no_more(const struct node *node, const struct device *nic)
{
	const struct link *link;

	if (device_vendor_feed(nic) || nic->info.state != GPULINK_DEVICE_STATE_ACTIVE)
		return false;
	vec_for_each(link, &nic->links)
		if (is_port(link) && !reader_traits(link->record.reader)->reads_by_name)
			return false;
	/* Names are not stored, and after a boot the interface may be yet to come. */
	return nic->name[0] ? !is_named(node, nic) : !device_in_grace(node, nic);
}

/*
 * A cloud takes a guest's ordinary virtual function away and back at will, so one counts only
 * where the guest has no NIC of its own: on InfiniBand, or as one of many alike.
 */
static bool is_virtual_rail(const struct node *node, const struct device *nic)
{
	const struct device *other;
	unsigned int alike = 0;

	node_for_each_kind(other, node, GPULINK_KIND_NIC) {
		if (!(other->info.flags & GPULINK_REPORT_FLAGS_VIRTUAL) && is_reported(other) &&
		    device_best_port_rate(other) >= max(device_best_port_rate(nic), 1ULL))
			return false;
		alike += devices_alike(other, nic);
	}
	return is_infiniband(nic) || alike >= MIN_VIRTUAL_RAILS;
}

/* What can be told without a look at where the NIC sits. */
static enum nic_role own_role(const struct node *node, const struct device *nic)
{
	u32 flags = nic->info.flags;

	/* It is gone, or has no driver, and so stays what it was. */
	if (!is_reported(nic) && nic_has_expected_port(nic))
		return NIC_FABRIC;
	if (!is_reported(nic))
		return device_is_outside_fabric(nic) ? nic->role : NIC_IDLE;

	if (flags & GPULINK_REPORT_FLAGS_EXCLUDED)
		return NIC_EXCLUDED;
	if (flags & GPULINK_REPORT_FLAGS_AUXILIARY)
		return NIC_SWITCH_MANAGEMENT;
	if (flags & GPULINK_REPORT_FLAGS_VIRTUAL && !(flags & GPULINK_REPORT_FLAGS_NAMED) &&
	    !is_virtual_rail(node, nic))
		return NIC_VIRTUAL;
	return device_best_port_rate(nic) ? NIC_FABRIC : NIC_IDLE;
}

/* InfiniBand is seldom for management, so there it takes more than half the rate. */
static bool outclasses(const struct node *node, const struct device *other,
		       const struct device *nic)
{
	return own_role(node, other) == NIC_FABRIC &&
	       device_best_port_rate(other) >
		       device_best_port_rate(nic) * (is_infiniband(nic) ? 2 : 1);
}

static bool has_better_nic(const struct node *node, const struct device *gpu,
			   const struct device *nic)
{
	enum distance distance = device_pcie_distance(nic, gpu);
	const struct device *other;

	node_for_each_kind(other, node, GPULINK_KIND_NIC)
		if (device_pcie_distance(other, gpu) <= distance && outclasses(node, other, nic))
			return true;
	return false;
}

/* A faster NIC or two, for storage, are not the rails of GPUs that have many like this one. */
static bool is_one_of_a_set(const struct node *node, const struct device *nic)
{
	unsigned int peers = 0, faster = 0, gpus = node_count_kind(node, GPULINK_KIND_GPU);
	const struct device *other;

	node_for_each_kind(other, node, GPULINK_KIND_NIC) {
		if (outclasses(node, other, nic))
			faster++;
		else
			peers += devices_alike(other, nic) &&
				 device_best_port_rate(other) >= device_best_port_rate(nic);
	}
	return peers > faster && peers >= min(gpus, RAILS_PER_FASTER_NIC * faster);
}

static bool was_accepted_as_slow(const struct device *nic)
{
	const struct link *link;

	vec_for_each(link, &nic->links)
		if (is_port(link) && link->record.accepted && link->record.expected)
			return true;
	return false;
}

static bool is_for_management(const struct node *node, const struct device *nic)
{
	u64 bandwidth = device_best_port_rate(nic);
	const struct device *gpu;
	bool any_gpu = false;

	/* Somebody has set up a software device, such as soft RoCE, on purpose. */
	if (!is_reported(nic) || nic->info.flags & GPULINK_REPORT_FLAGS_NAMED ||
	    !nic->record.on_bus || was_accepted_as_slow(nic))
		return false;
	if (bandwidth > 1 && bandwidth <= MANAGEMENT_BANDWIDTH)
		return true;
	node_for_each_kind(gpu, node, GPULINK_KIND_GPU) {
		if (!has_better_nic(node, gpu, nic))
			return false;
		any_gpu = true;
	}
	return any_gpu && !is_one_of_a_set(node, nic);
}

static void take_up_role(struct node *node, struct device *nic)
{
	struct link *link;

	vec_for_each(link, &nic->links) {
		if (device_is_outside_fabric(nic) && !link_is_accepted_as_down(link))
			link->record.witnesses = link->record.expected = 0;
		link_learn_use(link);
		node->save_soon |= link->record.expected != link->saved.expected;
	}
	/* An exclusion has its own words for that. */
	if (device_is_outside_fabric(nic) && nic->role != NIC_EXCLUDED)
		problems_close(node, problem_involves, nic->record.id,
			       "The NIC is no part of the fabric");
}

/* Virtual functions and software devices are made and deleted at will. */
static struct device *find_unmissed(const struct node *node)
{
	struct device *nic;

	if (!(node->listed_readers & BIT(kind_finder(GPULINK_KIND_NIC))))
		return NULL;
	node_for_each_kind(nic, node, GPULINK_KIND_NIC)
		if (!nic->feeds[GPULINK_READER_PCIE].exists && !device_vendor_feed(nic) &&
		    (!nic->record.on_bus || !nic_has_expected_port(nic)))
			return nic;
	return NULL;
}

static enum nic_role guess_role(const struct node *node, const struct device *nic)
{
	enum nic_role role = own_role(node, nic);

	if (role == NIC_FABRIC && (is_for_management(node, nic) || is_named_no_more(node, nic)))
		return NIC_MANAGEMENT;
	return role;
}

void nic_assign_roles(struct node *node)
{
	struct device *nic;
	struct link *link;

	while ((nic = find_unmissed(node)))
		node_remove_device(node, nic, "The device has been deleted");

	node_for_each_kind(nic, node, GPULINK_KIND_NIC) {
		nic->role = guess_role(node, nic);
		nic->expected.presence = device_best_port_rate(nic) ? WITNESS_HISTORY : 0;
		vec_for_each(link, &nic->links) {
			if (is_reported(nic))
				link_clear_witnesses(link);
			if (is_port(link))
				link_reset_baseline(link);
		}
	}
	expect_rails(node);
	node_for_each_kind(nic, node, GPULINK_KIND_NIC)
		take_up_role(node, nic);
}
