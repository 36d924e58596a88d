/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Something that the kernel or a driver has said of its own accord, decoded. */
#ifndef GPULINK_ANNOUNCEMENT_H
#define GPULINK_ANNOUNCEMENT_H

#include <gpulink/report.h>

#define CAUSE_SIZE 256
#define NO_PORT (-1)

enum announcer {
	ANNOUNCER_LOG,
	ANNOUNCER_TRACEPOINT,
	ANNOUNCERS
};

enum origin {
	FROM_PCI_CORE,
	FROM_GPU_DRIVER,    /* about its own GPU */
	FROM_SWITCH_DRIVER, /* about a port of the switch, and so about the GPU on that port */
	FROM_PCIE_PORT,	    /* about the link of which the address is one end */
	FROM_PCIE_DEVICE,   /* about all PCIe links above the device */
};

/* A family of messages, such as Xids. */
struct topic {
	const char *name;
	enum origin origin;
	u32 vendor, kind;	 /* of the devices that it can be about; 0 for any on the bus */
	const char *link_prefix; /* with the number of a port, the name of a link */
};

/* A driver's attempt to take a device */
extern const struct topic probe_topic;

/* From the least to the most grave. */
enum meaning {
	MEANS_RESET_BEGUN,
	MEANS_RESET_DONE,
	MEANS_CHANGED,	 /* a link has another speed or width, as a healthy one often has */
	MEANS_CORRECTED, /* can explain a growing count, and nothing worse */
	MEANS_HINT,	 /* can explain whatever a reader finds */
	MEANS_NOTE,	 /* likewise, and is worth an event that opens no problem */
	MEANS_WARNING,
	MEANS_FATAL,
	MEANS_LOST,
};

enum role {
	ROLE_ROOT,
	ROLE_POSSIBLE_FOLLOW_ON, /* may follow from a fault of any other device */
	ROLE_FOLLOW_ON,		 /* usually does, so it waits for that fault to be told first */
};

/* What one kind of message means. */
struct diagnosis {
	enum meaning meaning;
	enum role role;
	const char *reason; /* the stable code of its event */
	const char *summary;
	const char *action;
	bool whole_switch; /* the port in it is only where the trouble showed */
	bool in_place;	   /* the recovery that is asked for, or done, is no reset */
	bool gave_up;	   /* the driver has refused the device, and will not try again */
	bool loaded;	   /* the driver has just started, so links are training */
	s64 tail_ns;	   /* how long the reset or bind that logs it may go on, and is no remedy */
};

struct announcement {
	const struct diagnosis *diagnosis;
	const struct topic *topic;
	u32 code;
	char address[GL_ID_SIZE]; /* it may lack the function, or be empty */
	u32 vendor;		  /* with no address: it is about all of this vendor's devices */
	int port;		  /* as the device numbers its links, or NO_PORT */
	char cause[CAUSE_SIZE];
};

#endif
