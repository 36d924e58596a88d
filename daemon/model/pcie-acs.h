/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include "model/device.h"

/*
 * Appends the addresses of the ports that redirect traffic between two devices below one root port.
 * Returns whether the ACS setting of every port on the way is known.
 */
bool find_redirecting_ports(const struct device *a, const struct device *b, struct vec *ports);
