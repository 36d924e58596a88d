/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The node as the daemon knows it. Every object has three parts: what the
 * readers last said, a record that the store keeps, and the judge's findings.
 * The outputs read the findings and never the reports' states.
 *
 * Times that end in _ns are CLOCK_BOOTTIME, and mean nothing after a reboot.
 */
#ifndef GPULINK_MODEL_H
#define GPULINK_MODEL_H

#include <gpulink/paths.h>

#include "model/announcements.h"
#include "cost/bandwidth.h"
#include "config/config.h"
#include "model/counters.h"
#include "config/distance.h"
#include "model/event.h"
#include "model/expected.h"
#include "model/traits.h"

enum link_health {
	LINK_UNKNOWN,
	LINK_OK,
	LINK_UNUSED,
	LINK_TRAINING,
	LINK_DEGRADED,
	LINK_FLAPPING,
	LINK_FAILED,
};

/* What a NIC is to the GPUs. Only those of the fabric are judged; see nic-roles.c. */
enum nic_role {
	NIC_FABRIC,
	NIC_IDLE,
	NIC_MANAGEMENT,
	NIC_VIRTUAL,
	NIC_SWITCH_MANAGEMENT,
	NIC_EXCLUDED,
};

/* One reader's word on one device. */
struct feed {
	bool exists;
	bool listed;		 /* in the listing that is under way */
	bool awaited;		 /* the sampler has not finished its first read */
	s64 absorbed_ns;	 /* when the report was sampled that the totals last took in */
	struct gl_report report; /* blank until then, or its predecessor's */
};

/* What has been accepted of a device. These and the next two are stored. */
enum accepted {
	ACCEPTED_LINKS = 1, /* it has fewer than it should, or none */
	ACCEPTED_NO_DRIVER = 2,
	ACCEPTED_NO_NIC = 4,
};

enum driven {
	DRIVEN_NEVER,
	DRIVEN_HERE,
	DRIVEN_BY_GUEST, /* it has only ever been passed through */
};

enum exclusion {
	EXCLUSION_NONE,
	EXCLUSION_IN_FORCE,
	EXCLUSION_ENDED, /* the configuration names an address whose board has been replaced */
};

/* Records are compared as memory, so their members leave no padding. */
struct device_record {
	char id[GL_ID_SIZE];
	u32 kind;
	u32 on_bus; /* not so a CPU, or a switch that is known only from the GPUs' side */
	u32 vendor, product;
	char model[GL_TEXT_SIZE], serial[GL_TEXT_SIZE], uuid[GL_TEXT_SIZE];
	u32 accepted;
	u32 driven, exclusion;
	u32 replacements; /* of the board in this slot */
	char previous_board[GL_TEXT_SIZE];
	u64 hive;
	/* The UALink pod that it is expected in; empty if none. See judge-pod.c. */
	char pod[GL_TEXT_SIZE], pod_members[GL_TEXT_SIZE];
	u64 pod_accelerator;
	s64 bound_ns;	  /* when it last had a driver; 0 if not in this boot */
	s64 restarted_ns; /* when its cables last had cause to retrain */

	/* When its driver last announced each of these; 0 if not since a reset */
	s64 warned_ns, failed_ns, lost_ns;
	s64 recovering_ns;   /* likewise, that it needs a recovery that is no reset */
	s64 reset_wanted_ns; /* when it was last read to need one; 0 if it does not */
};

struct device {
	struct device_record record, saved;
	struct feed feeds[GL_READER_MAX + 1];
	struct gl_device_info info; /* merged from the feeds */
	struct counters counters;
	struct vec links; /* by name */
	/* Where it is, or was before it went away */
	char host_bridge[GL_ID_SIZE];
	u32 numa_node;
	char name[GL_ID_SIZE];

	u32 state;
	enum nic_role role;
	enum health health;
	unsigned int gpu_index;
	bool judged;	 /* its cables are expected to work */
	bool remembered; /* from the store */
	bool superseded; /* its board has turned up at a new address */
	bool present;	 /* on the bus and answering, whether it is judged or not */
	bool excluded;
	bool isolated;
	bool drops_announced; /* so they need no confirming read */
	/* The judge waits for a sample from after this time, and one has been asked for. */
	s64 sample_wanted_ns, sample_asked_ns;
	struct device_expectation expected;
	bool links_in_view; /* its driver's reader would have seen a link that is missing */
	enum evidence evidence;
	char why_unseen[SENTENCE_SIZE];
	bool training;	      /* it is not seen working yet, within the grace */
	bool all_links_below; /* their baseline, which is one fault */
	s64 busy_ns;	      /* when it was last seen under load */
	bool joining;	      /* the fabric has not finished taking it in */
	s64 joined_ns;	      /* when it last had */
	s64 odd_since_ns;
	s64 pod_short_since_ns;
	s64 unwatched_ns; /* the time over which its counters' recent growth came about */
	s64 silent_since_ns;
	s64 found_unbound_ns;
	s64 restored_ns;
	struct gpu_bandwidth bandwidth;
};

struct link_record {
	char device[GL_ID_SIZE], name[GL_NAME_SIZE];
	u32 reader, type;
	u32 expected;
	char peer_device[GL_ID_SIZE], peer_link[GL_NAME_SIZE];
	u32 peer_kind;
	u32 witnesses;
	u32 accepted;		    /* as it is, whatever the witnesses say */
	u32 best_width, best_speed; /* that it has been seen at, or was accepted at */
	u64 best_bandwidth;
	u32 former_width, former_speed; /* what was expected before that was accepted */
	u64 former_bandwidth;
	char likely_peer[GL_ID_SIZE]; /* while it is down and the driver names no peer */
	u32 slow_under_load;	      /* so a lower speed at idle does not mean that all is well */
	u32 flaps;		      /* drops in the present run of them */
	u64 flapped_usec;
	u64 last_down_usec; /* wall clock */

	/* Whose raw counters the totals include */
	u64 instance;
	u64 slot_order;

	s64 last_up_ns;
	s64 excused_ns; /* when MIG last had it switched off */
	s64 training_until_ns;
	s64 untold_drop_ns; /* an outage that no event has accounted for yet */
};

struct link {
	struct link_record record, saved;
	char id[SUBJECT_SIZE], peer_id[SUBJECT_SIZE];
	struct device *device;
	struct gl_link seen; /* blank unless @listed */
	bool listed;	     /* in its reader's latest report */
	bool followed;	     /* in any report of this run */
	struct counters counters;

	s64 rising_since_ns; /* it has read above its best since then */

	struct link_rate baseline;
	struct link_rate firm_baseline; /* without the siblings' word */
	enum evidence evidence;
	struct device *peer, *likely_peer;
	struct link *far;
	struct link *owner; /* the end of a cable, or the copy of a shared uplink, that has its
			       problems */
	bool missing;	    /* from the driver's topology */
	bool was_down;	    /* when its errors were last judged */
	bool was_failed;    /* in the last round */
	s64 below_par_since_ns;
	s64 busy_ns;
	s64 slow_under_load_ns,
		slow_counted_ns;	      /* load borne below its speed, counted up to when */
	s64 downtime_ns, downtime_counted_ns; /* lately spent down, less that spent up; likewise */
	u32 state;
	enum link_health health;
};

struct path_record {
	char device[GL_ID_SIZE], peer[GL_ID_SIZE];
	/* The best that has been seen */
	u32 type, hops, links, driver_weight;
	u32 accepted; /* so it improves only by what is seen working */
	u32 former_hops, former_links, former_weight; /* before that; no hops if not known */
	/* What the driver last said, which holds while it says nothing */
	u32 route_type, route_weight, route_hops, route_links;
	u64 route_bandwidth;
};

struct path {
	struct path_record record, saved;
	char id[SUBJECT_SIZE];
	struct device *ends[2];

	struct path_expectation expected;
	struct gl_path current;
	struct gl_path judged; /* with only the failures taken out */
	bool route_reported;
	struct path_bandwidth bandwidth;
};

struct node_record {
	char store_id[GL_TEXT_SIZE];
	char boot_id[GL_TEXT_SIZE];
	char machine_uuid[GL_TEXT_SIZE];
	char site_profile[GL_NAME_SIZE]; /* a digest of the one that was last applied */
	u32 accepted;
	/* One more than their number when a shortage of them was accepted; 0 if none was */
	u32 accepted_gpus, accepted_switches, accepted_nics;
	u32 baseline_lost;
	char domain[GL_TEXT_SIZE]; /* the cluster and the clique that its GPUs were last in */
	u64 last_sequence;
	u64 signalled_sequence; /* events up to this one have been signalled and logged */
	s64 watched_until_ns;
	s64 released_until_ns;
	u64 log_sequence; /* of the kernel's next record that has not been judged */
};

/* The judge's sense of time. */
struct moment {
	s64 now_ns;
	s64 uptime_ns; /* the same, except under a sysroot */
	u64 wall_usec;
};

/* The counters of a board that is not in the node, or of one of its links. */
struct shelved {
	char board[GL_TEXT_SIZE], link[GL_NAME_SIZE];
	struct counters counters;
};

#define SILENCE_REASON_SIZE 256

struct silence_record {
	char subject[SUBJECT_SIZE];
	char reason[SILENCE_REASON_SIZE];
	u64 until_usec;
	s64 until_ns; /* what counts, unless it is 0 because it was set in an earlier boot */
};

enum hosting {
	HOSTING_UNKNOWN,
	HOSTING_BARE_METAL,
	HOSTING_GUEST
};

#define FINGERPRINT_SIZE 17

struct node {
	const struct config *config;
	struct node_record record;
	struct moment time;
	struct vec devices;  /* by id */
	struct vec paths;    /* by their ends */
	struct vec problems; /* the events that opened them, oldest first */
	struct vec new_events;
	struct vec shelf; /* oldest first */
	struct vec silences;
	struct announcements announcements;

	enum hosting hosting;
	char machine_uuid[GL_TEXT_SIZE]; /* of the hardware that is running */
	bool shutting_down;
	bool recognised; /* the records have been matched with that hardware */
	bool renumbered;

	/* A bit for each reader: its source has told which devices there are, or is about to */
	unsigned long listed_readers, awaited_readers;
	bool listed;	 /* that is so for the bus */
	bool news;	 /* a report has changed since the judge last ran */
	bool save_soon;	 /* a record has changed that a crash must not take back */
	bool rewrite;	 /* records have been removed or renamed */
	s64 last_run_ns; /* when the previous run of this boot was last watching */
	s64 settling_since_ns;
	const struct profile *profile;
	struct node_expectation expected;
	char fingerprint[FINGERPRINT_SIZE];
	u64 incident; /* of the last fault in this round of the judge */
	enum health health;
	char why_unknown[SUBJECT_SIZE + SENTENCE_SIZE + 2]; /* the first reason, if there is any */
	char source_trouble[GL_READER_MAX + 1][SENTENCE_SIZE]; /* why a reader cannot be run */
};

#define node_for_each_link(link, node)                              \
	for (unsigned int _d = 0; _d < (node)->devices.count; _d++) \
		vec_for_each(link, &((struct device *)(node)->devices.items[_d])->links)

#define node_for_each_kind(device, node, wanted) \
	vec_for_each(device, &(node)->devices)   \
		if ((device)->record.kind == (wanted))

static inline const struct kind_traits *device_traits(const struct device *device)
{
	return kind_traits(device->record.kind);
}

static inline const struct gl_link_traits *link_traits(const struct link *link)
{
	return gl_link_traits(link->record.type);
}

static inline bool link_lacks_member(const struct link *link)
{
	return link->seen.flags & GPULINK_LINK_FLAGS_MEMBER_DOWN;
}

/* Its failure has been accepted, so it is not expected until it works again. */
static inline bool link_is_given_up(const struct link *link)
{
	return link->record.accepted && !link->record.expected;
}

/* It is shown, but nothing is expected of it. */
static inline bool device_is_bystander(const struct device *device)
{
	return device->role != NIC_FABRIC;
}

const char *link_health_name(enum link_health health);

void node_init(struct node *node, const struct config *config);
void node_release(struct node *node);
void node_free_objects(struct node *node);

/* Moves the time on; the uptime keeps its distance from it. */
void node_set_clocks(struct node *node, s64 boottime_ns, s64 realtime_ns);
u64 node_wall_usec(const struct node *node, s64 boottime_ns);

/* Drops all that was valid for one boot only, if @boot_id is another. */
void node_set_boot(struct node *node, const char *boot_id);
void node_forget_times(struct node *node);

/* An administrator has asked for NVML to be closed. */
bool node_is_released(const struct node *node);

/* Where the baseline came from; "unverified" while some GPU's fabric has nothing to be compared
 * with. */
const char *node_baseline_name(const struct node *node);

bool subject_involves(const char *subject, const char *device_id);

struct device *node_find_device(const struct node *node, const char *id);
struct link *node_find_link(const struct node *node, const char *id);
struct path *node_find_path(const struct node *node, const char *id);
struct path *node_find_pair(const struct node *node, const char *a, const char *b);
struct link *device_find_link(const struct device *device, const char *name);

/* These find or create. A GPU comes with its paths. NULL at the limits. */
struct device *node_get_device(struct node *node, const char *id, u32 kind);
struct link *device_get_link(struct device *device, const char *name);

/*
 * Moves what is known of each device to the id that @new_ids gives it, by index; an empty one
 * forgets it. Feeds stay at their addresses. Every pointer to an object becomes void.
 */
void node_rebuild(struct node *node, char (*new_ids)[GL_ID_SIZE]);
void node_forget_device(struct node *node, const struct device *device);

/* What names the board wherever it is plugged in: its UUID, or else its serial. May be empty. */
const char *device_board(const struct device *device);
const char *device_state_name(const struct device *device);
const char *device_model(const struct device *device, char buffer[GL_TEXT_SIZE]);
/* "4.0"; empty if it is not known. */
const char *link_version(const struct link *link, char buffer[GL_NAME_SIZE]);

#define BER_TEXT_SIZE 16
const char *ber_text(u32 ber, char buffer[BER_TEXT_SIZE]);

/* Wall-clock time of the oldest of its readers' latest samples; 0 if there is none. */
u64 device_sampled_usec(const struct node *node, const struct device *device);
u32 path_baseline_weight(const struct path *path);

/* A device that has gone away stays where it was. */
enum distance device_pcie_distance(const struct device *a, const struct device *b);

/* As nvidia-smi names it: PIX, PXB, PHB, NODE or SYS. Empty if it is not known. */
const char *path_pcie_distance(const struct path *path);

/* The two are below one root port, so their traffic need not leave a PCIe switch. */
static inline bool devices_share_root_port(const struct device *a, const struct device *b)
{
	return device_pcie_distance(a, b) <= DISTANCE_PXB;
}

/* No NIC of the fabric is nearer to the GPU than this one, which may be lost. */
bool nic_serves(const struct node *node, const struct device *nic, const struct device *gpu);
/* The NIC that @subject is, or is a link of; NULL if none. */
const struct device *find_nic(const struct node *node, const char *subject);

/* Adds to the baseline what a report has just shown of the link. */
void link_learn(struct node *node, struct link *link);
void link_learn_use(struct link *link);
/* Of the NIC's best port. 0 if none has been up, and 1 if those that have been give no rate. */
u64 device_best_port_rate(const struct device *device);

bool devices_share_clique(const struct device *a, const struct device *b);
bool fabric_is_joined(const struct gl_fabric_info *fabric);

/* That of its driver's reader, or NULL. */
const struct feed *device_vendor_feed(const struct device *device);

unsigned int node_count_kind(const struct node *node, u32 kind);

/* The driver's word, or else the GPU that the counts charge a dead link to. May be NULL. */
static inline struct device *link_peer(const struct link *link)
{
	return link->peer ?: link->likely_peer;
}

/* Direct xGMI cables, by the drivers' counts; 0 if there is a pair whose they do not count. */
unsigned int node_count_cables(const struct node *node);

/* Nothing was in the reader's way, so what its report lacks is not there. */
bool feed_is_complete(const struct feed *feed);

/* The feed has a report that is recent enough to go by. */
bool feed_is_fresh(const struct node *node, const struct feed *feed);

/*
 * Takes a report in, and leaves @report with memory to reuse. Between
 * node_begin_listing() and node_end_listing() a source sends all that it has;
 * what it leaves out, of the readers in @reader_mask, is gone.
 */
void node_take_report(struct node *node, struct gl_report *report);
/* Takes in again what the feeds hold, which waits for the hardware to be recognised. */
void node_absorb_feeds(struct node *node);
void node_drop_report(struct node *node, const char *device, u32 reader);
/* The reader was stopped on purpose, so its second reads are not to be taken for hanging. */
void node_drop_suspicions(struct node *node, u32 reader);
void node_begin_listing(struct node *node, unsigned long reader_mask);
void node_end_listing(struct node *node, unsigned long reader_mask);
/* A device's PCIe side belongs with the reader that finds devices of its kind. */
bool listing_covers(unsigned long reader_mask, u32 kind, u32 reader);

/* Every reader that has been announced has reported, and none is making sure of a drop. */
bool node_is_swept(const struct node *node);

#endif
