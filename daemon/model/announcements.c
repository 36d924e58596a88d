// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/node.h"

/* Above all the links of a large node failing at once. */
#define MAX_RECENT 512

/* The BPF programs hand over the count of a storm up to 3 s late. */
#define BURST_GAP_NS (5 * NSEC_PER_SEC)

/* How long a follow-on message waits for the fault that has caused it. */
#define GRAVE_BYSTANDER_NS (100 * NSEC_PER_MSEC)
#define MILD_BYSTANDER_NS NSEC_PER_SEC

const struct topic probe_topic = { .name = "probe", .origin = FROM_PCI_CORE };

const char *announcer_name(enum announcer announcer)
{
	static const char *const names[ANNOUNCERS] = { "log", "tracepoint" };

	return names[announcer];
}

const char *meaning_name(enum meaning meaning)
{
	static const char *const names[] = { "reset-begun", "reset-done", "changed",
					     "corrected",   "hint",	  "note",
					     "warning",	    "fatal",	  "lost" };

	return names[meaning];
}

const char *channel_name(unsigned int channel)
{
	static const char *const names[CHANNELS] = {
		"kernel_log",
		[1 + TRACE_XID] = "tracepoint_xid",
		[1 + TRACE_SXID] = "tracepoint_sxid",
		[1 + TRACE_AER] = "tracepoint_aer",
		[1 + TRACE_CXL_CORRECTABLE] = "tracepoint_cxl_correctable",
		[1 + TRACE_CXL_UNCORRECTABLE] = "tracepoint_cxl_uncorrectable",
		[1 + TRACE_PCIE_LINK] = "tracepoint_pcie_link",
		[1 + TRACE_HOTPLUG] = "tracepoint_hotplug",
	};

	return names[channel];
}

static bool is_same(const struct announcement *a, const struct announcement *b)
{
	return a->diagnosis == b->diagnosis && a->topic == b->topic && a->code == b->code &&
	       a->port == b->port && gl_streq(a->address, b->address);
}

static void forget(struct announcements *announcements, struct heard *heard)
{
	vec_remove(&announcements->recent, heard);
	free(heard);
}

/* What has been judged goes first, then the least grave, then the oldest. */
static void make_room(struct announcements *announcements)
{
	struct heard *least = announcements->recent.items[0], *heard;

	vec_for_each(heard, &announcements->recent)
		if (heard->pending != least->pending ? least->pending :
						       meaning_of(heard) < meaning_of(least))
			least = heard;
	announcements
		->dropped[least->burst[ANNOUNCER_LOG] ? ANNOUNCER_LOG : ANNOUNCER_TRACEPOINT] +=
		least->count - least->tallied;
	forget(announcements, least);
}

static struct heard *get_heard(struct announcements *announcements, const struct announcement *said)
{
	struct heard *heard;

	vec_for_each(heard, &announcements->recent)
		if (is_same(&heard->said, said))
			return heard;
	if (announcements->recent.count == MAX_RECENT)
		make_room(announcements);
	heard = new0(struct heard);
	heard->said = *said;
	vec_append(&announcements->recent, heard);
	return heard;
}

/* Both sources may see each one, and either may miss some. So the higher count is the true one. */
static u64 count_new(struct heard *heard, const struct arrival *arrival, s64 now_ns)
{
	u64 *burst = heard->burst, before;

	if (now_ns - heard->heard_ns > BURST_GAP_NS)
		memset(heard->burst, 0, sizeof(heard->burst));
	heard->heard_ns = now_ns;
	heard->announcers |= BIT(arrival->announcer);
	/* No tracepoint was attached then. */
	if (arrival->age_ns)
		return arrival->count;

	before = max(burst[ANNOUNCER_LOG], burst[ANNOUNCER_TRACEPOINT]);
	burst[arrival->announcer] += arrival->count;
	return max(burst[arrival->announcer], before) - before;
}

void announcements_take(struct node *node, const struct announcement *said,
			const struct arrival *arrival)
{
	struct announcements *announcements = &node->announcements;
	struct heard *heard = get_heard(announcements, said);
	s64 now_ns = node->time.now_ns;
	u64 count;

	/* After a quiet time it is news again. */
	if (heard->spent || now_ns - heard->heard_ns > INCIDENT_NS) {
		heard->incident = 0;
		heard->sampled_ns = 0;
	}
	if (!heard->pending)
		heard->sequence = U64_MAX;
	if (arrival->announcer == ANNOUNCER_LOG)
		heard->sequence = min(heard->sequence, arrival->sequence);
	count = count_new(heard, arrival, now_ns);
	if (!count)
		return;

	heard->count += count;
	heard->said_ns = max(now_ns - arrival->age_ns, announcements->last_said_ns + 1);
	announcements->last_said_ns = heard->said_ns;
	heard->usec = node_wall_usec(node, now_ns - arrival->age_ns);
	heard->old = arrival->age_ns > max(node->config->grace_ns, INCIDENT_NS);
	heard->backlog = arrival->age_ns;
	heard->spent = false;
	heard->unsampled = !arrival->age_ns;
	if (heard->pending)
		return;

	heard->said = *said;
	heard->pending = true;
	heard->pending_since_ns = now_ns;
	vec_remove(&announcements->recent, heard);
	vec_append(&announcements->recent, heard);
}

s64 announcement_deadline_ns(const struct heard *heard)
{
	s64 patience_ns = MAX_SETTLING_NS;

	if (heard->said.diagnosis->role == ROLE_BYSTANDER)
		patience_ns =
			meaning_of(heard) >= MEANS_FATAL ? GRAVE_BYSTANDER_NS : MILD_BYSTANDER_NS;
	return heard->pending_since_ns + patience_ns;
}

bool announcements_pending(const struct announcements *announcements)
{
	const struct heard *heard;

	vec_for_each(heard, &announcements->recent)
		if (heard->pending)
			return true;
	return false;
}

bool link_has_port(const struct link *link, const char *address)
{
	return gl_streq(link->seen.port, address) || gl_streq(link->record.peer_device, address);
}

static struct device *find_by_prefix(const struct node *node, const char *address)
{
	struct device *device;

	vec_for_each(device, &node->devices)
		if (address[0] && strncmp(device->record.id, address, strlen(address)) == 0)
			return device;
	return NULL;
}

static struct target pcie_target(const struct node *node, const char *address)
{
	struct device *device = node_find_device(node, address);
	struct link *link;

	if (device)
		return (struct target){ device, device_find_link(device, "pcie0") };
	node_for_each_link(link, node) {
		struct link *owner = link->owner;

		if (link_has_port(link, address))
			return (struct target){ owner->device, owner };
	}
	return (struct target){};
}

/* The GPUs' records hold the map, which so outlasts a GPU that is lost. */
static struct link *link_on_switch_port(const struct node *node, const char *address,
					const char *port)
{
	struct link *link;

	node_for_each_link(link, node)
		if (gl_streq(link->record.peer_device, address) &&
		    gl_streq(link->record.peer_link, port))
			return link;
	return NULL;
}

struct target announcement_target(const struct node *node, const struct announcement *said)
{
	struct target target = { .device = find_by_prefix(node, said->address) };
	char name[GL_NAME_SIZE];

	if (said->topic->origin == FROM_PCIE_PORT)
		return pcie_target(node, said->address);
	if (said->port == NO_PORT || said->diagnosis->whole_switch)
		return target;

	snprintf(name, sizeof(name), "%s%u", said->topic->link_prefix, (u8)said->port);
	if (said->topic->origin == FROM_SWITCH_DRIVER)
		target.link = link_on_switch_port(node, said->address, name);
	else if (target.device)
		target.link = device_find_link(target.device, name);
	if (target.link)
		target.device = target.link->device;
	return target;
}

struct tally *announcements_find_tally(const struct announcements *announcements,
				       const char *device, const struct topic *topic)
{
	struct tally *tally;

	vec_for_each(tally, &announcements->tallies)
		if (tally->topic == topic && gl_streq(tally->device, device))
			return tally;
	return NULL;
}

static void add_to_tally(struct announcements *announcements, const char *device,
			 const struct heard *heard)
{
	struct tally *tally = announcements_find_tally(announcements, device, heard->said.topic);

	if (!tally) {
		tally = new0(struct tally);
		gl_set_string(tally->device, device);
		tally->topic = heard->said.topic;
		vec_append(&announcements->tallies, tally);
	}
	tally->count += heard->count - heard->tallied;
}

void announcements_sort_out(struct node *node)
{
	struct announcements *announcements = &node->announcements;

	for (unsigned int i = announcements->recent.count; i--;) {
		struct heard *heard = announcements->recent.items[i];
		const struct device *device;

		if (heard->count == heard->tallied)
			continue;
		device = announcement_target(node, &heard->said).device;
		if (device && !device->excluded) {
			add_to_tally(announcements, device->record.id, heard);
		} else if (heard->said.address[0]) {
			forget(announcements, heard);
			continue;
		}
		heard->tallied = heard->count;
	}
}

void announcements_release(struct announcements *announcements)
{
	vec_free_items(&announcements->recent);
	vec_free_items(&announcements->tallies);
}
