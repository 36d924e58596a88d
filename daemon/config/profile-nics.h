/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The NICs of a profile, and which of a node's NICs stands for each. */
#ifndef GPULINK_PROFILE_NICS_H
#define GPULINK_PROFILE_NICS_H

#include "config/distance.h"
#include "config/settings.h"

#define MAX_PROFILE_NICS 64
#define BYTES_PER_GIGABIT 125000000ULL

struct profile;

struct profile_nic {
	char name[GL_ID_SIZE]; /* only a hint: the kernel's names shift when a NIC is missing */
	u64 bandwidth;
	u32 gpu;		/* among the profile's, in the order of addresses; or GL_NO_INDEX */
	enum distance distance; /* from that GPU, at most */
};

struct profile_nics {
	unsigned int count;
	struct profile_nic items[MAX_PROFILE_NICS];
};

struct nic_facts {
	const char *name;
	u64 bandwidth; /* 0 if it does not work */
	bool in_fabric;
	u8 distances[GL_MAX_DEVICES]; /* from each of the profile's GPUs */
};

/* Appends one: "mlx5_3 400Gb/s PXB GPU3", in any order and with any left out. */
char *parse_profile_nic(const struct setting *setting, const char *text, void *profile_nics);

/* For a message. The caller frees it. */
char *profile_nic_text(const struct profile_nic *nic, const char *gpu_id);

/* Gives each of the profile's NICs the index of one of the node's, or -1. */
void profile_match_nics(const struct profile *profile, const struct nic_facts *nics,
			unsigned int n_nics, unsigned int n_gpus, int matches[MAX_PROFILE_NICS]);

#endif
