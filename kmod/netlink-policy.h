/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef GPULINK_NETLINK_POLICY_H
#define GPULINK_NETLINK_POLICY_H

#include <net/netlink.h>

#include <gpulink/report.h>

extern const struct nla_policy gpulink_report_get_policy[GPULINK_A_REPORT_READER + 1];
extern const struct nla_policy gpulink_report_set_policy[GPULINK_A_REPORT_MAX + 1];
extern const struct nla_policy gpulink_config_set_policy[GPULINK_A_CONFIG_MAX + 1];
extern const struct nla_policy gpulink_sample_policy[GPULINK_A_REPORT_FLAGS + 1];

#endif
