// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "fabric/nic/affinity.h"
#include "judge/incident.h"
#include "judge/problems.h"
#include "model/silence.h"

#define MESSAGE_SIZE 512

#define CHECK_LINK "Drain the node and reboot it. If the link stays down, have both ends serviced."
#define RETRAIN "Power-cycle the node. If it stays so, have it serviced, or accept the baseline."
#define PLAN_SERVICE \
	"The link may fail soon. Drain the node after its job, have it serviced, then acknowledge."
#define CHECK_FABRIC "Drain the node, and look for the cause in the fabric manager's log."

static const struct reason_info {
	enum fault fault;
	const char *code;
	const char *action;
} reasons[] = {
	[REASON_LINK_DROPPED] = { FAULT_LINK_DOWN, "link-dropped", CHECK_LINK },
	[REASON_LINK_DISABLED] = { FAULT_LINK_DOWN, "link-disabled", CHECK_LINK },
	[REASON_LINK_NOT_TRAINED] = { FAULT_LINK_DOWN, "link-not-trained", CHECK_LINK },
	[REASON_LINK_MISSING] = { FAULT_LINK_DOWN, "link-missing", CHECK_LINK },
	[REASON_LINK_DROPPED_UNWATCHED] = { FAULT_LINK_DOWN, "link-dropped-unwatched",
					    "Check the jobs that ran at the time, and watch the link." },
	[REASON_LINK_MOSTLY_DOWN] = { FAULT_LINK_DOWN, "mostly-down", CHECK_LINK },
	[REASON_LINK_UNLIKE] = { FAULT_LINK_DEGRADED, "unlike-siblings",
				 "Check its seating and its cables. If it is meant to differ, accept the baseline." },
	[REASON_BRIDGE_SHORT] = { FAULT_LINK_DEGRADED, "bridge-short",
				  "Power the node off and reseat the bridge. If it stays so, have it replaced." },
	[REASON_NARROW] = { FAULT_LINK_DEGRADED, "width-reduced", RETRAIN },
	[REASON_SLOW] = { FAULT_LINK_DEGRADED, "speed-reduced", RETRAIN },
	[REASON_SLOW_UNDER_LOAD] = { FAULT_LINK_DEGRADED, "slow-under-load", RETRAIN },
	[REASON_BUNDLE_SHORT] = { FAULT_LINK_DEGRADED, "bundle-short", RETRAIN },
	[REASON_LINKS_MISSING] = { FAULT_LINK_DEGRADED, "links-missing", RETRAIN },
	[REASON_TOPOLOGY_DIFFERS] = { FAULT_LINK_DEGRADED, "topology-differs",
				      "Compare the node with a good one. If it is as intended, accept the baseline." },
	[REASON_FLAPPING] = { FAULT_LINK_FLAPPING, "link-flapping", PLAN_SERVICE },
	[REASON_LINK_ERROR_RATE] = { FAULT_LINK_ERRORS, "error-rate", PLAN_SERVICE },
	[REASON_LINK_ERROR_OUTLIER] = { FAULT_LINK_ERRORS, "error-outlier", PLAN_SERVICE },
	[REASON_DEVICE_ERROR_RATE] = { FAULT_DEVICE_ERRORS, "error-rate", PLAN_SERVICE },
	[REASON_DEVICE_ERROR_OUTLIER] = { FAULT_DEVICE_ERRORS, "error-outlier", PLAN_SERVICE },
	[REASON_GPU_MISSING] = { FAULT_DEVICE_LOST, "gpu-missing",
				 "Power-cycle the node. If it is meant to have fewer GPUs, accept the baseline." },
	[REASON_SWITCH_MISSING] = { FAULT_DEVICE_LOST, "switch-missing",
				    "Drain and power-cycle the node. If the switch stays away, have the baseboard serviced." },
	[REASON_NIC_MISSING] = { FAULT_DEVICE_LOST, "nic-missing",
				 "Check that the NIC is seated and has its driver. If the node is meant to lack it, accept the baseline." },
	[REASON_NO_DRIVER] = { FAULT_DEVICE_LOST, "no-driver",
			       "Look in the kernel log for why the driver did not load or take it. If it is meant to have none, accept the baseline." },
	[REASON_NO_LINKS] = { FAULT_DEVICE_ISOLATED, "no-links",
			      "Drain and power-cycle the node. If the GPU stays cut off, have it serviced." },
	[REASON_DETOUR] = { FAULT_PATH_WEIGHT_INCREASED, "detour",
			    "Repair the failed link or GPU; until then, do not give one job both GPUs." },
	[REASON_DRIVER_WEIGHT] = { FAULT_PATH_WEIGHT_INCREASED, "driver-weight",
				   "A link failed to train when the driver loaded. Power-cycle the node." },
	[REASON_NO_ROUTE] = { FAULT_PATH_LOST, "no-route",
			      "Drain the node and repair the links between the two GPUs." },
	[REASON_DEVICE_REMOVED] = { FAULT_DEVICE_LOST, "device-removed",
				    "Drain and power-cycle the node. If the device stays away, have it serviced." },
	[REASON_DEVICE_SILENT] = { FAULT_DEVICE_LOST, "device-not-answering",
				   "Drain and power-cycle the node. If it recurs, have the device serviced." },
	[REASON_ALL_LINKS_DOWN] = { FAULT_DEVICE_ISOLATED, "all-links-down",
				    "Drain the node and reset the GPU. If it stays cut off, have it serviced." },
	[REASON_READ_HANGS] = { FAULT_DEVICE_STALLED, "read-hangs",
				"Look for firmware timeouts in the kernel log, and reset the GPU." },
	[REASON_FABRIC_NOT_JOINED] = { FAULT_FABRIC_FAILED, "fabric-not-joined",
				       "Check that the fabric manager runs, and matches the driver." },
	[REASON_FABRIC_REFUSED] = { FAULT_FABRIC_FAILED, "fabric-status", CHECK_FABRIC },
	[REASON_FABRIC_MISCONFIGURED] = { FAULT_FABRIC_FAILED, "fabric-misconfigured",
					  CHECK_FABRIC },
	[REASON_FABRIC_UNHEALTHY] = { FAULT_FABRIC_FAILED, "fabric-unhealthy", CHECK_FABRIC },
	[REASON_FABRIC_REDUCED] = { FAULT_FABRIC_REDUCED, "fabric-bandwidth",
				    "Look for failed links and switches in the fabric manager's log." },
	[REASON_FABRIC_ODD_CLIQUE] = { FAULT_FABRIC_REDUCED, "fabric-clique",
				       "Check the fabric's partitions, then reset the GPU." },
	[REASON_PORT_DOWN] = { FAULT_LINK_DOWN, "port-down",
			       "Check the port's cable, its transceivers and the switch's port; for InfiniBand also the subnet manager." },
	[REASON_PORT_SLOW] = { FAULT_LINK_DEGRADED, "port-rate-reduced",
			       "Check the cable and the switch's port, then reset the link. If the rate is intended, accept the baseline." },
	[REASON_MEMBER_DOWN] = { FAULT_LINK_DEGRADED, "bond-member-down",
				 "Find the member in /proc/net/bonding, and check its cable and the switch's port." },
	[REASON_POD_ERROR] = { FAULT_FABRIC_FAILED, "pod-error",
			       "Drain the node, and look for UALINK in the kernel log and in the fabric manager's." },
	[REASON_POD_SHRUNK] = { FAULT_FABRIC_REDUCED, "pod-shrunk",
				"Find the missing accelerators in the fabric manager. If the pod is as intended, accept the baseline." },
	[REASON_POD_NOT_JOINED] = { FAULT_FABRIC_REDUCED, "pod-not-joined",
				    "Check the fabric manager. If the GPU is meant to be in no pod, accept the baseline." },
};

struct event *problem_find(const struct node *node, enum fault fault, const char *subject)
{
	struct event *problem;

	vec_for_each(problem, &node->problems)
		if (problem->fault == fault && gl_streq(problem->subject, subject))
			return problem;
	return NULL;
}

bool problem_has_reason(const struct node *node, enum reason reason, const char *subject)
{
	const struct event *problem = problem_find(node, reasons[reason].fault, subject);
	_cleanup_(json_putp) json_object *details = problem ? event_details(problem) : NULL;

	return problem && gl_streq(json_get_string(details, "reason"), reasons[reason].code);
}

json_object *vouched_details(u32 witnesses)
{
	const char *names[WITNESS_NAMES_SIZE];
	json_object *details = json_new();
	char text[GL_TEXT_SIZE] = "";

	for (const char *const *name = witness_names(witnesses, names); *name; name++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s%s",
			 text[0] ? " " : "", *name);
	json_add_known_string(details, "vouched_by", text);
	return details;
}

static struct event *add_event(struct node *node, const char *kind, const char *subject,
			       const char *severity, json_object *details, const char *message)
{
	struct event *event = event_new(kind, subject, severity, message, json_text(details));

	event->sequence = ++node->record.last_sequence;
	event->usec = node->time.wall_usec;
	vec_append(&node->new_events, event);
	return event;
}

/* Returns the incident. A path has no cause of its own, and shows that of its root. */
static u64 explain(struct node *node, enum fault fault, const char *subject, struct heard *cause,
		   json_object *details)
{
	const struct event *root = incident_find_root(node, fault, subject, cause);
	_cleanup_(json_putp) json_object *of_root = root ? event_details(root) : NULL;
	u64 incident = root ? root->incident : node->record.last_sequence + 1;

	json_add_number(details, "incident", incident);
	if (!json_get_string(details, "cause")[0])
		json_add_known_string(details, "cause",
				      cause ? cause->said.cause :
					      json_get_string(of_root, "cause"));
	if (cause)
		cause->incident = incident;
	if (is_silenced(node, subject, incident))
		json_add_bool(details, "silenced", true);
	return incident;
}

static void open_problem(struct node *node, const struct reason_info *info, const char *subject,
			 struct heard *cause, json_object *details, const char *text)
{
	const struct fault_kind *kind = &fault_kinds[info->fault];
	char message[MESSAGE_SIZE];
	struct event *event;

	gl_set_string(message, text);
	affinity_annotate(node, subject, details, message, sizeof(message));
	json_add_string(details, "reason", info->code);
	json_add_string(details, "action", info->action);
	node->incident = explain(node, info->fault, subject, cause, details);
	event = add_event(node, kind->name, subject, health_name(kind->severity), details, message);
	vec_append(&node->problems, event_ref(event));
}

void problem_open(struct node *node, enum reason reason, const char *subject, json_object *details,
		  const char *format, ...)
{
	_cleanup_(json_putp) json_object *all = details ?: json_new();
	const struct reason_info *info = &reasons[reason];
	char message[MESSAGE_SIZE];
	va_list args;

	if (node->shutting_down || problem_find(node, info->fault, subject))
		return;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	open_problem(node, info, subject, incident_find_cause(node, info->fault, subject), all,
		     message);
}

void problem_announce(struct node *node, enum fault fault, const struct diagnosis *diagnosis,
		      struct heard *heard, const char *subject, json_object *details,
		      const char *message)
{
	const struct reason_info info = { fault, diagnosis->reason, diagnosis->action };
	_cleanup_(json_putp) json_object *all = details;

	if (node->shutting_down)
		return;
	if (fault) {
		open_problem(node, &info, subject, heard, all, message);
		return;
	}
	json_add_string(all, "reason", info.code);
	json_add_string(all, "action", info.action);
	explain(node, FAULT_DRIVER_WARNING, subject, heard, all);
	add_event(node, fault_kinds[FAULT_DRIVER_WARNING].name, subject, "info", all, message);
}

void problem_close(struct node *node, enum fault fault, const char *subject, json_object *details,
		   const char *format, ...)
{
	struct event *problem = problem_find(node, fault, subject);
	char message[MESSAGE_SIZE];
	va_list args;

	if (!problem) {
		json_object_put(details);
		return;
	}
	details = details ?: json_new();
	json_add_number(details, "closes", problem->sequence);
	json_add_number(details, "incident", problem->incident);

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	add_event(node, fault_kinds[fault].recovery, subject, "info", details, message);
	incident_spend_causes(node, problem);

	json_object_put(details);
	vec_remove(&node->problems, problem);
	event_unref(problem);
}

json_object *closed_because(const char *reason)
{
	json_object *details = json_new();

	json_add_string(details, "reason", reason);
	return details;
}

void problems_close(struct node *node,
		    bool (*matches)(const struct event *problem, const void *arg), const void *arg,
		    const char *message)
{
	for (unsigned int i = 0; i < node->problems.count;) {
		const struct event *problem = node->problems.items[i];

		if (problem->fault && (!matches || matches(problem, arg)))
			problem_close(node, problem->fault, problem->subject,
				      closed_because("withdrawn"), "%s", message);
		else
			i++;
	}
}

bool problem_involves(const struct event *problem, const void *device_id)
{
	return subject_involves(problem->subject, device_id);
}

void event_note(struct node *node, const char *kind, const char *subject, const char *reason,
		json_object *details, const char *format, ...)
{
	_cleanup_(json_putp) json_object *all = details ?: json_new();
	char message[MESSAGE_SIZE];
	va_list args;

	json_add_string(all, "reason", reason);
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	add_event(node, kind, subject, "info", all, message);
}

enum health problems_health(const struct node *node, const char *subject)
{
	enum health health = HEALTH_OK;
	const struct event *problem;

	vec_for_each(problem, &node->problems)
		if (gl_streq(problem->subject, subject))
			health = max(health, fault_kinds[problem->fault].severity);
	return health;
}
