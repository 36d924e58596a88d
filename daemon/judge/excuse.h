/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An excuse keeps a part out of the verdict. Each has a subject, which is all that it covers, the
 * board that it was granted for, and an end. It also ends when that board is replaced.
 */
#ifndef GPULINK_EXCUSE_H
#define GPULINK_EXCUSE_H

#include "model/node.h"
#include "model/acceptance.h"
#include "judge/expectation.h"
#include "judge/evidence.h"

/* Those that leave most in doubt come first. */
enum excuse_kind {
	EXCUSE_NONE,
	EXCUSE_GRACE,
	EXCUSE_SILENCE,
	EXCUSE_RELEASE,
	EXCUSE_PASSTHROUGH,
	EXCUSE_EXCLUSION,
	EXCUSE_ACCEPTANCE,
	EXCUSE_MIG,
	EXCUSE_BANDWIDTH_MODE,
	EXCUSE_SUSPEND,
	EXCUSE_KINDS,
};

struct excuse {
	enum excuse_kind kind;
	char subject[SUBJECT_SIZE];
	const char *board; /* empty if the subject has none, or that has no identity */
	u64 until_usec;	   /* 0 unless it ends by the clock */
	bool hides;	   /* a fault, or an expected part that is not seen */
};

struct excuse_words {
	const char *name;
	const char *summary; /* follows the subject */
	const char *ends;
};

const struct excuse_words *excuse_words(enum excuse_kind kind);

/* Appends all that are in force, in the order of their kinds. The caller frees them. */
void excuses_list(const struct node *node, struct vec *excuses);

/* Follows the configuration. Returns whether the device is excluded. */
bool exclusion_update(struct node *node, struct device *device);

/* Whether a release keeps the device from being read. */
bool device_is_released(const struct node *node, const struct device *device);

/* Within the grace after boot, or after the last bind or reset of @device, which may be NULL. */
bool device_in_grace(const struct node *node, const struct device *device);

bool device_in_mig_mode(const struct device *device);
bool device_in_bandwidth_mode(const struct device *device);

/* What has switched the cable off on purpose: MIG, a bandwidth mode, or nothing. */
enum excuse_kind link_excuse(const struct link *link);

/* Whether so many missing devices of this kind have been accepted. */
bool shortage_is_accepted(const struct node *node, u32 kind);

/* Whether a shortage of the board's cables, with no pair to pin it on, has been accepted. */
bool cables_are_accepted(const struct node *node);

/* A step of the judge, once the links' health is known: ends those of what has been mended. */
void acceptances_expire(struct node *node);

#endif
