/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the model, the judge and the outputs need to know about each kind of
 * device, reader, type of link, gap and counter. A new one gets a row in
 * traits.c, and is named nowhere else; see docs/adding-a-reader.md.
 */
#ifndef GPULINK_TRAITS_H
#define GPULINK_TRAITS_H

#include "config/config.h"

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

struct kind_traits {
	u32 found_by;	      /* the reader whose listing tells which of them there are */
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
	u32 vendor;	       /* whose GPUs it reads */
};

struct link_traits {
	bool uplink;	 /* shared by all devices below it, which are lost when it is down */
	bool joins_gpus; /* unless its far end is a CPU */
	/* Its far end is a switch that nothing here sees. Lanes mean little there, rate much. */
	bool leaves_node;
	/* No such link has more, so a reading above either is garbage. 0 if its reader checks that.
	 */
	u32 max_lanes;
	u64 max_bandwidth;
};

struct gap_traits {
	u32 explains;	    /* a bit for each aspect whose absence it accounts for */
	u32 spoils;	    /* likewise, and these are not observed even if a part is seen */
	bool shared;	    /* every device's reader stumbles over the same thing */
	const char *slowed; /* it hides nothing, but says that this is now read less often */
};

const struct kind_traits *kind_traits(u32 kind);
const struct reader_traits *reader_traits(u32 reader);
const struct link_traits *link_type_traits(u32 type);
/* That of the reader for a vendor's GPUs; blank if there is none. */
const struct reader_traits *vendor_reader_traits(u32 vendor);
const struct gap_traits *gap_traits(const struct gl_gap *gap);

/* ERROR_GRADES for a counter that is not judged. */
enum error_grade counter_grade(unsigned int counter);

#endif
