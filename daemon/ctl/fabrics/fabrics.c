// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/fabrics/fabrics.h"

/* Blank, for the fabrics that define none. */
#define FABRIC(name) __attribute__((weak)) const struct fabric_ctl name##_ctl;
#include "fabric/list.h"
#undef FABRIC

#define FABRIC(name) &name##_ctl,
const struct fabric_ctl *const fabric_ctls[] = {
#include "fabric/list.h"
	NULL,
};
