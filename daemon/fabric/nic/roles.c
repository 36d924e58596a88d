// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Most management NICs can do RDMA too, and their faults must not drain a node. The kernel does not
 * say what a NIC is for, so its role is inferred from its best rate and its PCIe position.
 */
#include <fnmatch.h>

#include "fabric/nic/nic.h"
#include "judge/expectation-witnesses.h"

/* 25 Gb/s. No GPU fabric is this slow. */
#define MANAGEMENT_BANDWIDTH 3125000000ULL

/* This many virtual functions of one model in a guest are taken for its GPUs' rails. */
#define MIN_VIRTUAL_RAILS 4

#define RAILS_PER_FASTER_NIC 4

static bool is_infiniband(const struct device *nic)
{
	const struct link *link;

	return vec_find(link, &nic->links, gl_streq(link->seen.link_layer, "infiniband"));
}

static bool has_expected_port(const struct device *nic)
{
	const struct link *link;

	return vec_find(link, &nic->links, link_is_nic_port(link) && link->record.expected);
}

static bool is_reported(const struct device *nic)
{
	const struct feed *feed = device_vendor_feed(nic);

	return feed && feed->report.sampled_ns;
}

static bool is_named(const struct node *node, const struct device *nic)
{
	const char *pattern;

	return vec_find(pattern, &node->config->fabric,
			gl_streq(pattern, nic->record.id) || fnmatch(pattern, nic->name, 0) == 0);
}

/* Whether @nic was read only because Fabric= named it, and Fabric= no longer does. */
static bool is_no_longer_named(const struct node *node, const struct device *nic)
{
	const struct link *link;

	if (device_vendor_feed(nic) || nic->info.state != GPULINK_DEVICE_STATE_ACTIVE)
		return false;
	if (vec_find(link, &nic->links,
		     link_is_nic_port(link) && !reader_traits(link->record.reader)->reads_by_name))
		return false;
	/* Names are not stored, and after a boot the interface may not have appeared yet. */
	return nic->name[0] ? !is_named(node, nic) : !device_in_grace(node, nic);
}

/*
 * A cloud removes and restores a guest's ordinary virtual function at will. One counts as a rail
 * only if the guest has no physical NIC as fast, and it is InfiniBand or one of many alike.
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

/* The role that follows from the NIC itself, without regard to its PCIe position. */
static enum nic_role intrinsic_role(const struct node *node, const struct device *nic)
{
	u32 flags = nic->info.flags;

	/* A NIC that is gone or has no driver keeps its role. */
	if (!is_reported(nic) && has_expected_port(nic))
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

/* InfiniBand is seldom used for management, so only a NIC over twice as fast outranks it. */
static bool outranks(const struct node *node, const struct device *other, const struct device *nic)
{
	return intrinsic_role(node, other) == NIC_FABRIC &&
	       device_best_port_rate(other) >
		       device_best_port_rate(nic) * (is_infiniband(nic) ? 2 : 1);
}

static bool has_better_nic(const struct node *node, const struct device *gpu,
			   const struct device *nic)
{
	enum distance distance = device_pcie_distance(nic, gpu);
	const struct device *other;

	node_for_each_kind(other, node, GPULINK_KIND_NIC)
		if (device_pcie_distance(other, gpu) <= distance && outranks(node, other, nic))
			return true;
	return false;
}

/* Many NICs of one model are the rails, even if there are a few faster ones for storage. */
static bool is_one_of_a_set(const struct node *node, const struct device *nic)
{
	unsigned int alike = 0, faster = 0, gpus = node_count_kind(node, GPULINK_KIND_GPU);
	const struct device *other;

	node_for_each_kind(other, node, GPULINK_KIND_NIC) {
		if (outranks(node, other, nic))
			faster++;
		else
			alike += devices_alike(other, nic) &&
				 device_best_port_rate(other) >= device_best_port_rate(nic);
	}
	return alike > faster && alike >= min(gpus, RAILS_PER_FASTER_NIC * faster);
}

static bool was_accepted_as_slow(const struct device *nic)
{
	const struct link *link;

	return vec_find(link, &nic->links,
			link_is_nic_port(link) && link->record.accepted && link->record.expected);
}

static bool is_for_management(const struct node *node, const struct device *nic)
{
	u64 bandwidth = device_best_port_rate(nic);
	const struct device *gpu;
	bool any_gpu = false;

	/* A software device such as soft RoCE was set up on purpose, as a rail. */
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

static void apply_role(struct node *node, struct device *nic)
{
	struct link *link;

	vec_for_each(link, &nic->links) {
		if (device_is_outside_fabric(nic) && !link_is_accepted_as_down(link))
			link->record.witnesses = link->record.expected = 0;
		link_learn_use(link);
		node->save_soon |= link->record.expected != link->saved.expected;
	}
	/* The problems of an excluded NIC are closed elsewhere, with another message. */
	if (device_is_outside_fabric(nic) && nic->role != NIC_EXCLUDED)
		problems_close(node, problem_involves, nic->record.id,
			       "The NIC is no part of the fabric");
}

/* Virtual functions and software devices are created and deleted at will, which is no loss. */
static struct device *find_deleted_nic(const struct node *node)
{
	struct device *nic;

	if (!(node->listed_readers & BIT(kind_finder(GPULINK_KIND_NIC))))
		return NULL;
	node_for_each_kind(nic, node, GPULINK_KIND_NIC)
		if (!nic->feeds[GPULINK_READER_PCIE].exists && !device_vendor_feed(nic) &&
		    (!nic->record.on_bus || !has_expected_port(nic)))
			return nic;
	return NULL;
}

static enum nic_role guess_role(const struct node *node, const struct device *nic)
{
	enum nic_role role = intrinsic_role(node, nic);

	if (role == NIC_FABRIC && (is_for_management(node, nic) || is_no_longer_named(node, nic)))
		return NIC_MANAGEMENT;
	return role;
}

void nic_assign_roles(struct node *node)
{
	struct device *nic;
	struct link *link;

	while ((nic = find_deleted_nic(node)))
		node_remove_device(node, nic, "The device has been deleted");

	node_for_each_kind(nic, node, GPULINK_KIND_NIC) {
		nic->role = guess_role(node, nic);
		nic->expected.presence = device_best_port_rate(nic) ? WITNESS_HISTORY : 0;
		vec_for_each(link, &nic->links) {
			if (is_reported(nic))
				link_clear_witnesses(link);
			if (link_is_nic_port(link))
				link_reset_baseline(link);
		}
	}
	expect_rails(node);
	node_for_each_kind(nic, node, GPULINK_KIND_NIC)
		apply_role(node, nic);
}
