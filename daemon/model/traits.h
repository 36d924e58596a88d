/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What generic code may ask about a kind of device, a reader or a gap, so that it names none. */
#ifndef GPULINK_TRAITS_H
#define GPULINK_TRAITS_H

#include "config/config.h"
#include <gpulink/link-types.h>

/* What can be seen of a device. Those before the topology come from the PCIe reader. */
enum aspect {
	ASPECT_PRESENCE,
	ASPECT_PCIE_LINKS,
	ASPECT_PCIE_ERRORS,
	ASPECT_TOPOLOGY,
	ASPECT_LINK_STATE,
	ASPECT_LINK_TRAFFIC,
	ASPECT_LINK_ERRORS,
	ASPECT_CONGESTION,
	ASPECTS,
};

#define OF(aspect) BIT(ASPECT_##aspect)
#define OF_PCIE (OF(PRESENCE) | OF(PCIE_LINKS) | OF(PCIE_ERRORS))
#define OF_LINKS (OF(LINK_STATE) | OF(LINK_TRAFFIC) | OF(LINK_ERRORS))

struct kind_traits {
	u32 aspects;	      /* a bit for each that applies */
	u32 uplink_rank;      /* the highest below a PCIe link speaks for it; 0 for nobody else */
	bool found_late;      /* it may show only once its driver has bound */
	bool far_end;	      /* it may be known only as the far end of a link */
	bool passive;	      /* it is seen from its neighbours, and works whoever drives it */
	bool needs_driver;    /* its links go away with the driver, and retrain when that binds */
	bool slows_when_idle; /* so a slow PCIe link is a fault only under load */
};

struct reader_traits {
	bool lists_dead_ports; /* so a port that a complete report lacks is missing */
	bool reports_hive;     /* until it has, it has not seen all that there is */
	bool reads_by_name;    /* it reads only what the administrator names */
	bool holds_driver;     /* so it is stopped during a release */
	bool knows_cabling;    /* it calls a link connected that it has not seen up */
	bool lists_cpu_routes; /* its links to CPUs are entries of a topology, and not ports */
	u32 vendor;	       /* whose GPUs it reads */
	u32 hidden_link_type;  /* of the ports that it does not list while a GPU is in no hive */
	u32 finds_kind;	       /* it lists the devices of this kind, in place of the PCIe reader */
	s64 min_interval_ns;
};

struct gap_traits {
	const char *source;
	u32 explains;	    /* a bit for each aspect whose absence it accounts for */
	u32 spoils;	    /* likewise, and these are not observed even if a part is seen */
	bool shared;	    /* every device's reader stumbles over the same thing */
	const char *slowed; /* it hides nothing, but says that this is now read less often */
};

const struct kind_traits *kind_traits(u32 kind);
const struct reader_traits *reader_traits(u32 reader);
/* The reader that lists the devices of this kind. */
u32 kind_finder(u32 kind);
/* That of the reader for a vendor's GPUs; blank if there is none. */
const struct reader_traits *vendor_reader_traits(u32 vendor);
const struct gap_traits *gap_traits(const struct gl_gap *gap);

static inline bool link_type_is_to_cpu(u32 type)
{
	const struct gl_link_traits *traits = gl_link_traits(type);

	return type && type <= GL_LINK_TYPE_MAX && !traits->uplink && !traits->joins_gpus &&
	       !traits->leaves_node;
}

#endif
