/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Findings are made by rules, from the widest cause to the narrowest. Each rule claims the problems
 * that its cause explains, and later rules see only what is left.
 */
#pragma once

#include "judge/judge.h"
#include "model/finding.h"

/* An open problem, with the parts that it is about. */
struct symptom {
	struct event *problem;
	const struct device *device; /* the subject, or its near end; NULL for the node */
	const struct device *peer;   /* the far end, if it is known */
	const struct link *link;     /* the subject, or the link that a driver's error names */
	const struct path *path;
	bool of_device; /* the subject is the device itself */
	bool secondary; /* it usually follows from another fault */
	struct finding *finding;
};

struct folding {
	struct node *node;
	struct vec symptoms; /* causes before their usual effects */
};

#define for_each_unclaimed(symptom, folding)        \
	vec_for_each(symptom, &(folding)->symptoms) \
		if (!(symptom)->finding)

#define claim_each(symptom, folding, finding, condition)         \
	do {                                                     \
		for_each_unclaimed(symptom, folding)             \
			if (condition)                           \
				finding_claim(finding, symptom); \
	} while (0)

/* Counts the devices that are the near end of an unclaimed symptom for which @condition holds. */
#define count_devices_with(symptom, folding, condition)                               \
	({                                                                            \
		_cleanup_(vec_release) struct vec _seen = {};                         \
		const struct device *_device;                                         \
                                                                                      \
		for_each_unclaimed(symptom, folding)                                  \
			if ((condition) &&                                            \
			    !vec_find(_device, &_seen, _device == (symptom)->device)) \
				vec_append(&_seen, (void *)(symptom)->device);        \
		_seen.count;                                                          \
	})

/* Appends either the problems that need proof, or all others. */
void symptoms_list(struct folding *folding, bool need_proof);

/* It has the summary and the action of @lead, until finding_explain() replaces them. */
struct finding *finding_new(struct folding *folding, enum suspect_kind part, struct symptom *lead);
/* The same, with a device as the subject. */
struct finding *finding_of_device(struct folding *folding, const struct device *device,
				  struct symptom *lead);
void finding_locate(const struct folding *folding, struct finding *finding,
		    const struct device *device);
__printf(3, 4) void finding_explain(struct finding *finding, const char *action, const char *format,
				    ...);
void name_rack_links(const struct node *node, struct finding *finding);
void finding_claim(struct finding *finding, struct symptom *symptom);

static inline bool is_kind(const struct symptom *symptom, enum event_kind fault)
{
	return symptom->problem->kind == fault;
}

static inline bool is_critical(const struct symptom *symptom)
{
	return event_severity(symptom->problem) == HEALTH_CRITICAL;
}

static inline bool is_driver_error(const struct symptom *symptom)
{
	return is_kind(symptom, FAULT_DRIVER_FATAL) || is_kind(symptom, FAULT_DRIVER_WARNING);
}

static inline bool is_of_membership(const struct symptom *symptom)
{
	return is_kind(symptom, FAULT_FABRIC_FAILED) || is_kind(symptom, FAULT_FABRIC_REDUCED);
}

/* Its driver says that it comes from outside the node. */
static inline bool is_remote(const struct symptom *symptom)
{
	return event_number(symptom->problem, "remote");
}

static inline bool is_uplink(const struct symptom *symptom)
{
	return symptom->link && !symptom->of_device && link_traits(symptom->link)->uplink;
}

static inline bool has_reason(const struct symptom *symptom, struct reason reason)
{
	return is_kind(symptom, reason.fault) && gl_streq(symptom->problem->reason, reason.code);
}

/* A link, or a pair of GPUs whose driver shows their cable only by the route. */
static inline bool is_of_cable(const struct symptom *symptom)
{
	const struct path *path = symptom->path;

	if (!path)
		return symptom->link && !symptom->of_device;
	return is_kind(symptom, FAULT_LINK_DEGRADED) ||
	       (path->record.hops == 1 && !path->refused && !symptom->device->expected.switched);
}

static inline bool touches(const struct symptom *symptom, const struct device *device)
{
	return device && (symptom->device == device || symptom->peer == device);
}

/* Three faults at once are no coincidence. Two may be, unless there are no more such parts. */
static inline bool are_several(unsigned int faulty, unsigned int all)
{
	return faulty >= 3 || (faulty == 2 && all <= 2);
}

/* What to do about the problem if it stands alone. */
const char *own_action(const struct symptom *symptom);
bool began_together(const struct symptom *a, const struct symptom *b);
/* Too long before to have begun together. */
bool began_before(const struct symptom *a, const struct symptom *b);
/* The dies of one package, or the functions of one card, which are replaced together. */
bool share_board(const struct node *node, const struct device *a, const struct device *b);
/* Of the same kind and vendor as @device, itself included, and meant to work. */
unsigned int count_like(const struct node *node, const struct device *device);
/* Fabric links are down or missing, and nothing tells where they should lead. */
bool is_loose_end(const struct symptom *symptom);
/* It is about the GPUs' own fabric, and not about PCIe or the network. */
bool is_in_fabric(const struct symptom *symptom);

/* What is wrong with a link or a path, as in "the links are down". */
const char *condition(const struct symptom *symptom);
bool are_alike(const struct symptom *a, const struct symptom *b);
/* @action, unless @lead's finding has only early warnings, whose advice stops no job. */
const char *advice(const struct symptom *lead, const char *action);
/* Its GPU is one of a pair that a bridge joins. */
bool is_bridged(const struct symptom *symptom);
bool share_cable(const struct symptom *a, const struct symptom *b);
/* A link that is down has often flapped or seen errors first. */
void claim_same_cables(struct folding *folding, struct finding *finding);

/* The rules, in order. */
void fold_missing_parts(struct folding *folding);
void fold_cut_off_devices(struct folding *folding);
void fold_switches(struct folding *folding);
void fold_failed_devices(struct folding *folding);
void fold_links(struct folding *folding);
void fold_troubled_devices(struct folding *folding);
void fold_effects(struct folding *folding);
/* Between the rules, since it needs their findings and opens the problems for the last one. */
void count_outages(const struct folding *folding, u64 first_sequence);
void fold_reputations(struct folding *folding);
