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

enum topic {
	TOPIC_XID,
	TOPIC_SXID,
	TOPIC_AMDGPU,
	TOPIC_AER,
	TOPIC_CXL,
	TOPIC_PORT,  /* a PCIe port's link or slot */
	TOPIC_PROBE, /* a driver's attempt to take a device */
	TOPICS
};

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
	ROLE_ECHO,	/* may follow from a fault of any other device */
	ROLE_BYSTANDER, /* usually does, so it waits for that fault to be told first */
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
	enum topic topic;
	u32 code;
	char address[GL_ID_SIZE]; /* an Xid's ends at the dot; empty for all of NVIDIA's devices */
	int port;		  /* the NVLink, as that device numbers them */
	char cause[CAUSE_SIZE];
};

#endif
