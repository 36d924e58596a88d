/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How far apart two devices are on PCIe, by the names of nvidia-smi topo -m. */
#pragma once

enum distance {
	DISTANCE_PIX,
	DISTANCE_PXB,
	DISTANCE_PHB,
	DISTANCE_NODE,
	DISTANCE_SYS,
	DISTANCE_UNKNOWN,
};

static inline const char *distance_name(enum distance distance)
{
	static const char *const names[] = { "PIX", "PXB", "PHB", "NODE", "SYS", "" };

	return names[distance];
}
