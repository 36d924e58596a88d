// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What each command accepts. Anything that is not listed is refused. */
#include "netlink-policy.h"

#define STRING(length)                                  \
	{                                               \
		.type = NLA_NUL_STRING, .len = (length) \
	}
#define ID STRING(GPULINK_ID_LEN)
#define NAME STRING(GPULINK_NAME_LEN)
#define TEXT STRING(GPULINK_TEXT_LEN)
#define U32                     \
	{                       \
		.type = NLA_U32 \
	}
#define U64                     \
	{                       \
		.type = NLA_U64 \
	}
#define SMALL NLA_POLICY_MAX(NLA_U32, S16_MAX)
#define ENUM(first, last) NLA_POLICY_RANGE(NLA_U32, first, last)

static const struct nla_policy counters_policy[GPULINK_A_COUNTERS_MAX + 1] = {
	[1 ... GPULINK_A_COUNTERS_MAX] = U64,
};

static const struct nla_policy link_policy[GPULINK_A_LINK_MAX + 1] = {
	[GPULINK_A_LINK_NAME] = NAME,
	[GPULINK_A_LINK_TYPE] = ENUM(1, GL_LINK_TYPE_MAX),
	[GPULINK_A_LINK_STATE] = ENUM(0, GL_LINK_STATE_MAX),
	[GPULINK_A_LINK_FLAGS] = NLA_POLICY_MASK(NLA_U32, GL_LINK_FLAGS_ALL),
	[GPULINK_A_LINK_PEER_DEVICE] = ID,
	[GPULINK_A_LINK_PEER_LINK] = NAME,
	[GPULINK_A_LINK_PEER_KIND] = ENUM(1, GL_KIND_MAX),
	[GPULINK_A_LINK_WIDTH] = U32,
	[GPULINK_A_LINK_SPEED] = U32,
	[GPULINK_A_LINK_MAX_WIDTH] = U32,
	[GPULINK_A_LINK_MAX_SPEED] = U32,
	[GPULINK_A_LINK_BANDWIDTH] = U64,
	[GPULINK_A_LINK_LAST_DOWN_NS] = U64,
	[GPULINK_A_LINK_LAST_UP_NS] = U64,
	[GPULINK_A_LINK_COUNTERS] = NLA_POLICY_NESTED(counters_policy),
};

static const struct nla_policy route_policy[GPULINK_A_ROUTE_MAX + 1] = {
	[GPULINK_A_ROUTE_PEER] = ID,	  [GPULINK_A_ROUTE_TYPE] = ENUM(1, GL_LINK_TYPE_MAX),
	[GPULINK_A_ROUTE_WEIGHT] = SMALL, [GPULINK_A_ROUTE_HOPS] = SMALL,
	[GPULINK_A_ROUTE_LINKS] = SMALL,  [GPULINK_A_ROUTE_BANDWIDTH] = U64,
};

static const struct nla_policy gap_policy[GPULINK_A_GAP_MAX + 1] = {
	[GPULINK_A_GAP_SOURCE] = ID,
	[GPULINK_A_GAP_CAUSE] = ENUM(1, GL_GAP_CAUSE_MAX),
	[GPULINK_A_GAP_ERROR] = SMALL,
	[GPULINK_A_GAP_DETAIL] = TEXT,
};

const struct nla_policy gpulink_report_get_policy[GPULINK_A_REPORT_READER + 1] = {
	[GPULINK_A_REPORT_DEVICE] = ID,
	[GPULINK_A_REPORT_READER] = ENUM(1, GL_READER_MAX),
};

const struct nla_policy gpulink_report_set_policy[GPULINK_A_REPORT_MAX + 1] = {
	[GPULINK_A_REPORT_DEVICE] = ID,
	[GPULINK_A_REPORT_READER] = ENUM(1, GL_READER_MAX),
	[GPULINK_A_REPORT_INSTANCE] = U64,
	[GPULINK_A_REPORT_SAMPLED_NS] = U64,
	[GPULINK_A_REPORT_RESTARTED_NS] = U64,
	[GPULINK_A_REPORT_LIFETIME_MS] = NLA_POLICY_MIN(NLA_U32, 1),
	[GPULINK_A_REPORT_FLAGS] = NLA_POLICY_MASK(NLA_U32, GL_REPORT_FLAGS_ALL),
	[GPULINK_A_REPORT_KIND] = ENUM(1, GL_KIND_MAX),
	[GPULINK_A_REPORT_STATE] = ENUM(0, GL_DEVICE_STATE_MAX),
	[GPULINK_A_REPORT_VENDOR] = U32,
	[GPULINK_A_REPORT_PRODUCT] = U32,
	[GPULINK_A_REPORT_DRIVER] = ID,
	[GPULINK_A_REPORT_MODEL] = TEXT,
	[GPULINK_A_REPORT_SERIAL] = TEXT,
	[GPULINK_A_REPORT_UUID] = TEXT,
	[GPULINK_A_REPORT_NUMA_NODE] = U32,
	[GPULINK_A_REPORT_HOST_BRIDGE] = ID,
	[GPULINK_A_REPORT_HIVE] = U64,
	[GPULINK_A_REPORT_PARTITION_MODE] = NAME,
	[GPULINK_A_REPORT_METRICS_REVISION] = NAME,
	[GPULINK_A_REPORT_SLOT_ORDER] = ENUM(0, GL_SLOT_ORDER_MAX),
	[GPULINK_A_REPORT_PCIE_WIDTH] = U32,
	[GPULINK_A_REPORT_PCIE_SPEED] = U32,
	[GPULINK_A_REPORT_COUNTERS] = NLA_POLICY_NESTED(counters_policy),
	[GPULINK_A_REPORT_LINK] = NLA_POLICY_NESTED(link_policy),
	[GPULINK_A_REPORT_ROUTE] = NLA_POLICY_NESTED(route_policy),
	[GPULINK_A_REPORT_GAP] = NLA_POLICY_NESTED(gap_policy),
};

/* The upper bound does not fit in a policy's own 16 bits. */
static struct netlink_range_validation interval_range = {
	.min = GPULINK_MIN_INTERVAL_MS,
	.max = GPULINK_MAX_INTERVAL_MS,
};

const struct nla_policy gpulink_config_set_policy[GPULINK_A_CONFIG_MAX + 1] = {
	[GPULINK_A_CONFIG_INTERVAL_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &interval_range),
	[GPULINK_A_CONFIG_SLOT_ORDER] = ENUM(0, GL_SLOT_ORDER_MAX),
};

const struct nla_policy gpulink_sample_policy[GPULINK_A_REPORT_DEVICE + 1] = {
	[GPULINK_A_REPORT_DEVICE] = ID,
};
