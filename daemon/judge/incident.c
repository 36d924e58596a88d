// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Two faults are not one incident just because they are close in time. They must share a device or
 * a cause, unless the later one is of a kind that can result from a fault anywhere in the fabric.
 */
#include "judge/incident.h"
#include "judge/judge.h"

static bool is_about_pcie(const struct announcement_entry *entry)
{
	return entry->decoded.topic->origin == FROM_PCIE_PORT;
}

static bool can_explain(const struct announcement_entry *entry, enum event_kind fault)
{
	bool counts_errors = fault == FAULT_LINK_ERRORS || fault == FAULT_DEVICE_ERRORS;

	if (event_kinds[fault].flags & FAULT_NEEDS_PROOF)
		return false;
	switch (meaning_of(entry)) {
	case MEANS_RESET_BEGUN:
	case MEANS_RESET_DONE:
		return false;
	case MEANS_CHANGED:
		return fault == FAULT_LINK_DEGRADED;
	case MEANS_CORRECTED:
		return counts_errors || fault == FAULT_LINK_FLAPPING;
	default:
		return true;
	}
}

static bool concerns_link(const struct announcement_entry *entry, struct target target,
			  const struct link *link)
{
	if (is_about_pcie(entry))
		return link_has_port(link, entry->decoded.address) && link->seen.port[0];
	if (link->record.type == GPULINK_LINK_TYPE_PCIE)
		return entry->decoded.topic->origin == FROM_PCIE_DEVICE &&
		       target.device == link->device;
	if (target.link)
		return target.link == link || target.link == link->far;
	return target.device == link->device || target.device == link->peer;
}

static bool concerns_device(const struct announcement_entry *entry, struct target target,
			    const struct device *device)
{
	const struct link *link;

	if (target.device == device)
		return true;
	return vec_find(link, &device->links,
			is_about_pcie(entry) ? link->record.type == GPULINK_LINK_TYPE_PCIE &&
						       link_has_port(link, entry->decoded.address) :
					       entry->decoded.diagnosis->whole_switch &&
						       link->peer == target.device);
}

/* A GPU driver's message without an address may be about any of its GPUs, or their fabric links. */
static bool concerns_vendor(const struct announcement_entry *entry, const struct device *device,
			    const struct link *link)
{
	if (link && link_is_fabric(link))
		device = link->device;
	return entry->decoded.topic->origin == FROM_GPU_DRIVER && device &&
	       device->record.vendor == entry->decoded.vendor;
}

static bool concerns(const struct node *node, const struct announcement_entry *entry,
		     const struct device *device, const struct link *link)
{
	struct target target = announcement_target(node, &entry->decoded);

	if (!entry->decoded.address[0])
		return concerns_vendor(entry, device, link);
	return target.device && ((link && concerns_link(entry, target, link)) ||
				 (device && concerns_device(entry, target, device)));
}

/* Prefers one with an address, then the more severe, then a root cause. A tie keeps @best. */
static bool explains_better(const struct announcement_entry *entry,
			    const struct announcement_entry *best)
{
	if (!entry->decoded.address[0] != !best->decoded.address[0])
		return entry->decoded.address[0];
	if (meaning_of(entry) != meaning_of(best))
		return meaning_of(entry) > meaning_of(best);
	return entry->decoded.diagnosis->role < best->decoded.diagnosis->role;
}

struct announcement_entry *incident_find_cause(const struct node *node, enum event_kind fault,
					       const char *subject)
{
	const struct device *device = node_find_device(node, subject);
	const struct link *link = node_find_link(node, subject);
	struct announcement_entry *entry, *best = NULL;

	vec_for_each(entry, &node->announcements.recent) {
		if (entry->retired || node->time.now_ns - entry->received_ns > INCIDENT_NS ||
		    !can_explain(entry, fault) || (best && !explains_better(entry, best)))
			continue;
		if (concerns(node, entry, device, link))
			best = entry;
	}
	return best;
}

static bool involves_device(const struct node *node, const char *subject, const char *device_id)
{
	const struct link *link = node_find_link(node, subject);

	return subject_involves(subject, device_id) ||
	       (link && link->peer && gl_streq(link->peer->record.id, device_id));
}

enum relation {
	RELATION_NONE,
	RELATION_FABRIC,
	RELATION_DEVICE,
	RELATION_CAUSE,
};

static enum relation find_relation(const struct node *node, enum event_kind fault,
				   const char *subject, const struct announcement_entry *cause,
				   const struct event *problem)
{
	bool is_critical = event_severity(problem) == HEALTH_CRITICAL;
	bool is_announced = fault == FAULT_DRIVER_FATAL || fault == FAULT_DRIVER_WARNING;

	if (event_needs_proof(problem))
		return RELATION_NONE;
	if (cause && cause->incident == problem->incident)
		return RELATION_CAUSE;
	/* A path joins the incident of the latest fault in this round of the judge. */
	if (fault == FAULT_PATH_LOST || fault == FAULT_PATH_WEIGHT_INCREASED)
		return problem->incident == node->incident ? RELATION_CAUSE : RELATION_NONE;
	if (problem->usec + INCIDENT_NS / NSEC_PER_USEC < node->time.wall_usec)
		return RELATION_NONE;

	if (event_kinds[problem->kind].flags & FAULT_SPREADS && problem->subject[0] &&
	    involves_device(node, subject, problem->subject))
		return RELATION_DEVICE;
	if (is_critical && (is_announced || event_kinds[fault].flags & FAULT_SPREADS) &&
	    subject[0] && involves_device(node, problem->subject, subject))
		return RELATION_DEVICE;
	if (is_critical && cause && cause->decoded.diagnosis->role != ROLE_ROOT)
		return RELATION_FABRIC;
	return RELATION_NONE;
}

const struct event *incident_find_root(const struct node *node, enum event_kind fault,
				       const char *subject, const struct announcement_entry *cause)
{
	const struct event *problem, *root = NULL;
	enum relation strongest = RELATION_NONE;

	vec_for_each(problem, &node->problems) {
		enum relation relation = find_relation(node, fault, subject, cause, problem);

		if (relation > strongest) {
			strongest = relation;
			root = problem;
		}
	}
	return root;
}
