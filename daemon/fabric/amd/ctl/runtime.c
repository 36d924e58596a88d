// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/fabrics/fabrics.h"

const struct fabric_ctl amd_ctl = { .vendor = 0x1002, .visible_devices = "ROCR_VISIBLE_DEVICES" };
