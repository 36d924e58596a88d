// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/fabric.h"

#define FABRIC(name) extern const struct fabric_ops name##_fabric;
#include "fabric/list.h"
#undef FABRIC

#define FABRIC(name) &name##_fabric,
const struct fabric_ops *const fabrics[] = {
#include "fabric/list.h"
	NULL
};
