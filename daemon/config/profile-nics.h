/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The NICs that a profile lists, and how they are matched to the node's NICs. */
#pragma once

#include "config/distance.h"
#include "config/settings.h"

#define MAX_PROFILE_NICS 64
#define BYTES_PER_GIGABIT 125000000ULL

struct profile;

struct profile_nic {
	char name[GL_ID_SIZE]; /* only a hint: the kernel's names shift when a NIC is missing */
	u64 bandwidth;
	u32 gpu;		/* index among the profile's GPUs, by address; or GL_NO_INDEX */
	enum distance distance; /* the greatest allowed from that GPU */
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

/* Appends a NIC such as "mlx5_3 400Gb/s PXB GPU3". The words are optional and in any order. */
char *parse_profile_nic(const struct setting *setting, const char *text, void *profile_nics);

/* Describes @nic for a message. The caller frees the result. */
char *profile_nic_text(const struct profile_nic *nic, const char *gpu_id);

/* Sets @matches[i] to the index in @nics that matches the profile's NIC i, or to -1. */
void profile_match_nics(const struct profile *profile, const struct nic_facts *nics,
			unsigned int n_nics, unsigned int n_gpus, int matches[MAX_PROFILE_NICS]);
