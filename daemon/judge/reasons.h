/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Why a problem was opened. A fabric defines the reasons that only it has. */
#pragma once

#include "model/event.h"

struct reason {
	enum event_kind fault;
	const char *code; /* stable, for programs */
	const char *action;
};

#define REASON(name, ...) static const struct reason name = { __VA_ARGS__ }

#define CHECK_LINK "Drain the node and reboot it. If the link stays down, have both ends serviced."
#define RETRAIN "Power-cycle the node. If it stays so, have it serviced, or accept the baseline."
#define PLAN_SERVICE \
	"The link may fail soon. Drain the node after its job, have it serviced, then acknowledge."

REASON(REASON_LINK_DROPPED, FAULT_LINK_DOWN, "link-dropped", CHECK_LINK);
REASON(REASON_LINK_DISABLED, FAULT_LINK_DOWN, "link-disabled", CHECK_LINK);
REASON(REASON_LINK_NOT_TRAINED, FAULT_LINK_DOWN, "link-not-trained", CHECK_LINK);
REASON(REASON_LINK_MISSING, FAULT_LINK_DOWN, "link-missing", CHECK_LINK);
REASON(REASON_LINK_DROPPED_UNWATCHED, FAULT_LINK_DOWN, "link-dropped-unwatched",
       "Check the jobs that ran at the time, and watch the link.");
REASON(REASON_LINK_MOSTLY_DOWN, FAULT_LINK_DOWN, "mostly-down", CHECK_LINK);
REASON(REASON_LINK_UNLIKE, FAULT_LINK_DEGRADED, "unlike-siblings",
       "Check its seating and its cables. If it is meant to differ, accept the baseline.");
REASON(REASON_BRIDGE_SHORT, FAULT_LINK_DEGRADED, "bridge-short",
       "Power the node off and reseat the bridge. If it stays so, have it replaced.");
REASON(REASON_NARROW, FAULT_LINK_DEGRADED, "width-reduced", RETRAIN);
REASON(REASON_SLOW, FAULT_LINK_DEGRADED, "speed-reduced", RETRAIN);
REASON(REASON_SLOW_UNDER_LOAD, FAULT_LINK_DEGRADED, "slow-under-load", RETRAIN);
REASON(REASON_BUNDLE_SHORT, FAULT_LINK_DEGRADED, "bundle-short", RETRAIN);
REASON(REASON_LINKS_MISSING, FAULT_LINK_DEGRADED, "links-missing", RETRAIN);
REASON(REASON_TOPOLOGY_DIFFERS, FAULT_LINK_DEGRADED, "topology-differs",
       "Compare the node with a good one. If it is as intended, accept the baseline.");
REASON(REASON_FLAPPING, FAULT_LINK_FLAPPING, "link-flapping", PLAN_SERVICE);
REASON(REASON_LINK_ERROR_RATE, FAULT_LINK_ERRORS, "error-rate", PLAN_SERVICE);
REASON(REASON_LINK_ERROR_OUTLIER, FAULT_LINK_ERRORS, "error-outlier", PLAN_SERVICE);
REASON(REASON_DEVICE_ERROR_RATE, FAULT_DEVICE_ERRORS, "error-rate", PLAN_SERVICE);
REASON(REASON_DEVICE_ERROR_OUTLIER, FAULT_DEVICE_ERRORS, "error-outlier", PLAN_SERVICE);
REASON(REASON_GPU_MISSING, FAULT_DEVICE_LOST, "gpu-missing",
       "Power-cycle the node. If it is meant to have fewer GPUs, accept the baseline.");
REASON(REASON_SWITCH_MISSING, FAULT_DEVICE_LOST, "switch-missing",
       "Drain and power-cycle the node. If the switch stays away, have the baseboard serviced.");
REASON(REASON_NIC_MISSING, FAULT_DEVICE_LOST, "nic-missing",
       "Check that the NIC is seated and has its driver. If the node is meant to lack it, accept the baseline.");
REASON(REASON_NO_DRIVER, FAULT_DEVICE_LOST, "no-driver",
       "Look in the kernel log for why the driver did not load or take it. If it is meant to have none, accept the baseline.");
REASON(REASON_NO_LINKS, FAULT_DEVICE_ISOLATED, "no-links",
       "Drain and power-cycle the node. If the GPU stays cut off, have it serviced.");
REASON(REASON_DETOUR, FAULT_PATH_WEIGHT_INCREASED, "detour",
       "Repair the failed link or GPU; until then, do not give one job both GPUs.");
REASON(REASON_DRIVER_WEIGHT, FAULT_PATH_WEIGHT_INCREASED, "driver-weight",
       "A link failed to train when the driver loaded. Power-cycle the node.");
REASON(REASON_NO_ROUTE, FAULT_PATH_LOST, "no-route",
       "Drain the node and repair the links between the two GPUs.");
REASON(REASON_P2P_REFUSED, FAULT_PATH_LOST, "p2p-refused",
       "Drain the node and reset the GPUs. If the driver still refuses, check its options and its log.");
REASON(REASON_DEVICE_REMOVED, FAULT_DEVICE_LOST, "device-removed",
       "Drain and power-cycle the node. If the device stays away, have it serviced.");
REASON(REASON_DEVICE_SILENT, FAULT_DEVICE_LOST, "device-not-answering",
       "Drain and power-cycle the node. If it recurs, have the device serviced.");
REASON(REASON_ALL_LINKS_DOWN, FAULT_DEVICE_ISOLATED, "all-links-down",
       "Drain the node and reset the GPU. If it stays cut off, have it serviced.");
REASON(REASON_READ_HANGS, FAULT_DEVICE_STALLED, "read-hangs",
       "Look for firmware timeouts in the kernel log, and reset the GPU.");
REASON(REASON_NIC_READ_HANGS, FAULT_DEVICE_STALLED, "read-hangs",
       "Look for the NIC's firmware errors in the kernel log. Reload its driver or power-cycle the node.");
REASON(REASON_PORT_DOWN, FAULT_LINK_DOWN, "port-down",
       "Check the port's cable, its transceivers and the switch's port; for InfiniBand also the subnet manager.");
REASON(REASON_PORT_SLOW, FAULT_LINK_DEGRADED, "port-rate-reduced",
       "Check the cable and the switch's port, then reset the link. If the rate is intended, accept the baseline.");
REASON(REASON_MEMBER_DOWN, FAULT_LINK_DEGRADED, "bond-member-down",
       "Find the member in /proc/net/bonding, and check its cable and the switch's port. If it was removed on purpose, accept the baseline.");
