/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A device: what its readers last reported, its stored record, and what the judge has found. */
#ifndef GPULINK_MODEL_DEVICE_H
#define GPULINK_MODEL_DEVICE_H

#include "config/distance.h"
#include "model/counters.h"
#include "model/event.h"
#include "model/expected.h"
#include "model/state.h"
#include "model/traits.h"

struct node;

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
	bool in_listing;	 /* in the listing that is under way */
	bool awaited;		 /* the sampler has not finished its first read */
	s64 applied_ns;		 /* when the report was sampled that the totals last took in */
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
	bool links_readable; /* its driver's reader would have seen a link that is missing */
	enum evidence evidence;
	char why_unseen[SENTENCE_SIZE];
	bool training; /* it is not seen working yet, within the grace */
	bool joining;  /* the fabric has not finished taking it in */
	s64 odd_since_ns;
	s64 unwatched_ns; /* the time over which its counters' recent growth came about */
	s64 silent_since_ns;
	struct state_block *states;
};

static inline const struct kind_traits *device_traits(const struct device *device)
{
	return kind_traits(device->record.kind);
}

/* It is shown, but nothing is expected of it. */
static inline bool device_is_outside_fabric(const struct device *device)
{
	return device->role != NIC_FABRIC;
}

/* What names the board wherever it is plugged in: its UUID, or else its serial. May be empty. */
const char *device_board(const struct device *device);
const char *device_state_name(const struct device *device);
const char *device_model(const struct device *device, char buffer[GL_TEXT_SIZE]);
/* Wall-clock time of the oldest of its readers' latest samples; 0 if there is none. */
u64 device_sampled_usec(const struct node *node, const struct device *device);
/* That of its driver's reader, or NULL. */
const struct feed *device_vendor_feed(const struct device *device);
/* Of the NIC's best port. 0 if none has been up, and 1 if those that have been give no rate. */
u64 device_best_port_rate(const struct device *device);
bool devices_share_clique(const struct device *a, const struct device *b);
bool fabric_is_joined(const struct gl_fabric_info *fabric);
/* Nothing was in the reader's way, so what its report lacks is not there. */
bool feed_is_complete(const struct feed *feed);
/* The feed has a report that is recent enough to go by. */
bool feed_is_fresh(const struct node *node, const struct feed *feed);

/* A device that has gone away stays where it was. */
enum distance device_pcie_distance(const struct device *a, const struct device *b);
/* The two are below one root port, so their traffic need not leave a PCIe switch. */
static inline bool devices_share_root_port(const struct device *a, const struct device *b)
{
	return device_pcie_distance(a, b) <= DISTANCE_PXB;
}

/* No NIC of the fabric is nearer to the GPU than this one, which may be lost. */
bool nic_serves(const struct node *node, const struct device *nic, const struct device *gpu);

#endif
