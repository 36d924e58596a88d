// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/node.h"

/* Enough for all the links of a large node to fail at once. */
#define MAX_RECENT 512

/* Beyond so many occurrences, repeats are merged and lose their own time and text. */
#define MAX_UNMERGED 128

/* The BPF programs hand over the count of a storm up to 3 s late. */
#define BURST_GAP_NS (5 * NSEC_PER_SEC)

/* How long a follow-on message waits for the fault that has caused it. */
#define FATAL_FOLLOW_ON_NS (100 * NSEC_PER_MSEC)
#define MILD_FOLLOW_ON_NS NSEC_PER_SEC

/* The readers are asked for a sample up to a second after a repeated message. */
#define JUST_ANNOUNCED_NS (1500 * NSEC_PER_MSEC)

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

bool announcements_equal(const struct announcement *a, const struct announcement *b)
{
	return a->diagnosis == b->diagnosis && a->topic == b->topic && a->code == b->code &&
	       a->port == b->port && gl_streq(a->address, b->address);
}

static void remove_entry(struct announcements *announcements, struct announcement_entry *entry)
{
	vec_remove(&announcements->recent, entry);
	free(entry);
}

/* Evicts judged entries before pending ones, then the least severe, then the oldest. */
static void evict_entry(struct announcements *announcements)
{
	struct announcement_entry *victim = announcements->recent.items[0], *entry;

	vec_for_each(entry, &announcements->recent)
		if (entry->pending != victim->pending ? victim->pending :
							meaning_of(entry) < meaning_of(victim))
			victim = entry;
	announcements
		->dropped[victim->burst[ANNOUNCER_LOG] ? ANNOUNCER_LOG : ANNOUNCER_TRACEPOINT] +=
		victim->count - victim->tallied;
	remove_entry(announcements, victim);
}

static struct announcement_entry *get_entry(struct announcements *announcements,
					    const struct announcement *decoded)
{
	struct announcement_entry *entry;

	vec_for_each(entry, &announcements->recent)
		if (announcements_equal(&entry->decoded, decoded))
			return entry;
	if (announcements->recent.count == MAX_RECENT)
		evict_entry(announcements);
	entry = new0(struct announcement_entry);
	entry->decoded = *decoded;
	vec_append(&announcements->recent, entry);
	return entry;
}

/* Both sources may report an occurrence, and either may miss one, so use the higher count. */
static u64 count_new(struct announcement_entry *entry, const struct arrival *arrival, s64 now_ns)
{
	u64 *burst = entry->burst, before;

	if (now_ns - entry->received_ns > BURST_GAP_NS)
		memset(entry->burst, 0, sizeof(entry->burst));
	entry->received_ns = now_ns;
	entry->announcers |= BIT(arrival->announcer);
	/* No tracepoint can have duplicated a message from before the daemon started. */
	if (arrival->age_ns)
		return arrival->count;

	before = max(burst[ANNOUNCER_LOG], burst[ANNOUNCER_TRACEPOINT]);
	burst[arrival->announcer] += arrival->count;
	return max(burst[arrival->announcer], before) - before;
}

static struct occurrence *find_repeated(const struct vec *unnoted,
					const struct announcement *decoded)
{
	for (unsigned int i = unnoted->count; i--;) {
		struct occurrence *occurrence = unnoted->items[i];

		if (announcements_equal(&occurrence->decoded, decoded))
			return occurrence;
	}
	return NULL;
}

/* Returns false if nothing that waits is less severe than @decoded. */
static bool evict_occurrence(struct vec *unnoted, const struct announcement *decoded)
{
	enum meaning least = decoded->diagnosis->meaning;
	struct occurrence *victim = NULL, *occurrence;

	vec_for_each(occurrence, unnoted) {
		if (occurrence->decoded.diagnosis->meaning < least) {
			least = occurrence->decoded.diagnosis->meaning;
			victim = occurrence;
		}
	}
	if (!victim)
		return false;
	vec_remove(unnoted, victim);
	free(victim);
	return true;
}

static void add_occurrence(struct node *node, const struct announcement *decoded,
			   const struct arrival *arrival, u64 count)
{
	struct vec *unnoted = &node->announcements.unnoted;
	s64 logged_ns = node->time.now_ns - arrival->age_ns;
	struct occurrence *occurrence = NULL;

	if (unnoted->count >= MAX_UNMERGED)
		occurrence = find_repeated(unnoted, decoded);
	if (!occurrence) {
		if (unnoted->count == MAX_UNMERGED + MAX_RECENT &&
		    !evict_occurrence(unnoted, decoded))
			return;
		occurrence = new0(struct occurrence);
		occurrence->decoded = *decoded;
		occurrence->first_ns = logged_ns;
		vec_append(unnoted, occurrence);
	}
	occurrence->count += count;
	occurrence->last_ns = logged_ns;
	occurrence->sequence = arrival->age_ns ? arrival->sequence : U64_MAX;
}

void announcements_take(struct node *node, const struct announcement *decoded,
			const struct arrival *arrival)
{
	struct announcements *announcements = &node->announcements;
	struct announcement_entry *entry = get_entry(announcements, decoded);
	s64 now_ns = node->time.now_ns;
	u64 count;

	/* After a quiet period, a repeat counts as a new announcement. */
	if (entry->retired || now_ns - entry->received_ns > INCIDENT_NS) {
		entry->incident = 0;
		entry->sampled_ns = 0;
	}
	if (!entry->pending)
		entry->sequence = U64_MAX;
	if (arrival->announcer == ANNOUNCER_LOG)
		entry->sequence = min(entry->sequence, arrival->sequence);
	count = count_new(entry, arrival, now_ns);
	if (!count)
		return;

	add_occurrence(node, decoded, arrival, count);
	entry->count += count;
	entry->logged_ns = max(now_ns - arrival->age_ns, announcements->last_logged_ns + 1);
	announcements->last_logged_ns = entry->logged_ns;
	entry->usec = node_wall_usec(node, now_ns - arrival->age_ns);
	entry->old = arrival->age_ns > max(node->config->grace_ns, INCIDENT_NS);
	entry->backlog = arrival->age_ns;
	entry->retired = false;
	entry->unsampled = !arrival->age_ns;
	if (entry->pending)
		return;

	entry->decoded = *decoded;
	entry->pending = true;
	entry->pending_since_ns = now_ns;
	vec_remove(&announcements->recent, entry);
	vec_append(&announcements->recent, entry);
}

s64 announcement_deadline_ns(const struct announcement_entry *entry)
{
	s64 timeout_ns = MAX_SETTLING_NS;

	if (entry->decoded.diagnosis->role == ROLE_FOLLOW_ON)
		timeout_ns =
			meaning_of(entry) >= MEANS_FATAL ? FATAL_FOLLOW_ON_NS : MILD_FOLLOW_ON_NS;
	return entry->pending_since_ns + timeout_ns;
}

bool announcements_pending(const struct announcements *announcements)
{
	const struct announcement_entry *entry;

	return vec_find(entry, &announcements->recent, entry->pending);
}

bool link_has_port(const struct link *link, const char *address)
{
	return gl_streq(link->seen.port, address) || gl_streq(link->record.peer_device, address);
}

static struct device *find_by_prefix(const struct node *node, const char *address)
{
	struct device *device;

	return vec_find(device, &node->devices,
			address[0] && strncmp(device->record.id, address, strlen(address)) == 0);
}

/* An error on a shared link concerns whichever device below it is in use. */
static struct target pcie_target(const struct node *node, const char *address)
{
	struct device *device = node_find_device(node, address);
	struct link *link, *found = NULL;

	if (device)
		return (struct target){ device, device_find_link(device, "pcie0") };
	node_for_each_link(link, node) {
		if (!link_has_port(link, address) || (found && found->device->judged))
			continue;
		if (link->device->judged)
			found = link->owner->device->judged ? link->owner : link;
		else
			found = found ?: link->owner;
	}
	return (struct target){ found ? found->device : NULL, found };
}

/* Searches the GPUs' records, so that the mapping is still known when a GPU is lost. */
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

struct target announcement_target(const struct node *node, const struct announcement *decoded)
{
	struct target target = { .device = find_by_prefix(node, decoded->address) };
	char name[GL_NAME_SIZE];

	if (decoded->topic->origin == FROM_PCIE_PORT)
		return pcie_target(node, decoded->address);
	if (decoded->port == NO_PORT || decoded->diagnosis->whole_switch)
		return target;

	snprintf(name, sizeof(name), "%s%u", decoded->topic->link_prefix, (u8)decoded->port);
	if (decoded->topic->origin == FROM_SWITCH_DRIVER)
		target.link = link_on_switch_port(node, decoded->address, name);
	else if (target.device)
		target.link = device_find_link(target.device, name);
	if (target.link)
		target.device = target.link->device;
	return target;
}

bool reset_was_just_announced(const struct node *node, const struct device *device)
{
	const struct announcement_entry *entry;

	return vec_find(entry, &node->announcements.recent,
			meaning_of(entry) == MEANS_RESET_BEGUN && !entry->backlog &&
				node->time.now_ns - entry->received_ns < JUST_ANNOUNCED_NS &&
				announcement_target(node, &entry->decoded).device == device);
}

struct tally *announcements_find_tally(const struct announcements *announcements,
				       const char *device, const struct topic *topic)
{
	struct tally *tally;

	return vec_find(tally, &announcements->tallies,
			tally->topic == topic && gl_streq(tally->device, device));
}

static void add_to_tally(struct announcements *announcements, const char *device,
			 const struct announcement_entry *entry)
{
	struct tally *tally = announcements_find_tally(announcements, device, entry->decoded.topic);

	if (!tally) {
		tally = new0(struct tally);
		gl_set_string(tally->device, device);
		tally->topic = entry->decoded.topic;
		vec_append(&announcements->tallies, tally);
	}
	tally->count += entry->count - entry->tallied;
}

void announcements_count_and_prune(struct node *node)
{
	struct announcements *announcements = &node->announcements;

	for (unsigned int i = announcements->recent.count; i--;) {
		struct announcement_entry *entry = announcements->recent.items[i];
		const struct device *device;

		if (entry->count == entry->tallied)
			continue;
		device = announcement_target(node, &entry->decoded).device;
		if (device && !device->excluded) {
			add_to_tally(announcements, device->record.id, entry);
		} else if (entry->decoded.address[0]) {
			remove_entry(announcements, entry);
			continue;
		}
		entry->tallied = entry->count;
	}
}

void announcements_release(struct announcements *announcements)
{
	vec_free_items(&announcements->recent);
	vec_free_items(&announcements->tallies);
	vec_free_items(&announcements->unnoted);
}
