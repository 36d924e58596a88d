// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What each command accepts. Anything that is not listed is refused. */
#include "netlink-policy.h"
#include "portable/report/attributes.h"

#define POLICY(nla_type, length)                    \
	{                                           \
		.type = (nla_type), .len = (length) \
	}

/* The policy for each enum gl_field_type, given the size of the member. */
#define POLICY_ID POLICY_TEXT
#define POLICY_TEXT(size) POLICY(NLA_NUL_STRING, (size)-1)
#define POLICY_U64(size) POLICY(NLA_U64, 0)
#define POLICY_U32(size) POLICY(NLA_U32, 0)
#define POLICY_NONZERO(size) NLA_POLICY_MIN(NLA_U32, 1)
#define POLICY_RANGE(size, min, max) NLA_POLICY_RANGE(NLA_U32, min, max)
#define POLICY_FLAGS(size, mask) NLA_POLICY_MASK(NLA_U32, mask)
#define POLICY_STATE(size, max) NLA_POLICY_RANGE(NLA_U32, 0, max)
#define POLICY_INDEX POLICY_U32
#define POLICY_PERCENT(size) NLA_POLICY_MAX(NLA_U32, 100)

#define ROW(object, attr, member, type, ...) \
	[attr] = POLICY_##type(sizeof_field(struct object, member), ##__VA_ARGS__),
#define REPORT(attr, ...) ROW(gl_report, GPULINK_A_REPORT_##attr, __VA_ARGS__)
#define LINK(attr, ...) ROW(gl_link, GPULINK_A_LINK_##attr, __VA_ARGS__)
#define ROUTE(attr, ...) ROW(gl_route, GPULINK_A_ROUTE_##attr, __VA_ARGS__)
#define GAP(attr, ...) ROW(gl_gap, GPULINK_A_GAP_##attr, __VA_ARGS__)

static const struct nla_policy counters_policy[GPULINK_A_COUNTERS_MAX + 1] = {
	[1 ... GPULINK_A_COUNTERS_MAX] = { .type = NLA_U64 },
};

static const struct nla_policy link_policy[GPULINK_A_LINK_MAX + 1] = {
	[GPULINK_A_LINK_COUNTERS] = NLA_POLICY_NESTED(counters_policy),
	[GPULINK_A_LINK_SATURATED] = NLA_POLICY_RANGE(NLA_U32, 1, GPULINK_A_COUNTERS_MAX),
	GL_LINK_ATTRIBUTES(LINK)
};

static const struct nla_policy route_policy[] = { GL_ROUTE_ATTRIBUTES(ROUTE) };
static const struct nla_policy gap_policy[] = { GL_GAP_ATTRIBUTES(GAP) };

const struct nla_policy gpulink_report_get_policy[GPULINK_A_REPORT_READER + 1] = {
	[GPULINK_A_REPORT_DEVICE] = { .type = NLA_NUL_STRING, .len = GPULINK_ID_LEN },
	[GPULINK_A_REPORT_READER] = NLA_POLICY_RANGE(NLA_U32, 1, GPULINK_READER_MAX),
};

const struct nla_policy gpulink_report_set_policy[GPULINK_A_REPORT_MAX + 1] = {
	[GPULINK_A_REPORT_COUNTERS] = NLA_POLICY_NESTED(counters_policy),
	[GPULINK_A_REPORT_LINK] = NLA_POLICY_NESTED(link_policy),
	[GPULINK_A_REPORT_ROUTE] = NLA_POLICY_NESTED(route_policy),
	[GPULINK_A_REPORT_GAP] = NLA_POLICY_NESTED(gap_policy),
	[GPULINK_A_REPORT_UALINK_MEMBER] = NLA_POLICY_MAX(NLA_U32, GL_POD_MAX_MEMBERS - 1),
	GL_REPORT_ATTRIBUTES(REPORT)
};

/* The upper bound does not fit in a policy's own 16 bits. */
static struct netlink_range_validation interval_range = {
	.min = GPULINK_MIN_INTERVAL_MS,
	.max = GPULINK_MAX_INTERVAL_MS,
};

const struct nla_policy gpulink_config_set_policy[GPULINK_A_CONFIG_MAX + 1] = {
	[GPULINK_A_CONFIG_INTERVAL_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &interval_range),
	[GPULINK_A_CONFIG_SLOT_ORDER] = NLA_POLICY_RANGE(NLA_U32, 0, GPULINK_SLOT_ORDER_MAX),
};

const struct nla_policy gpulink_sample_policy[GPULINK_A_REPORT_FLAGS + 1] = {
	[GPULINK_A_REPORT_DEVICE] = { .type = NLA_NUL_STRING, .len = GPULINK_ID_LEN },
	[GPULINK_A_REPORT_FLAGS] = NLA_POLICY_MASK(NLA_U32, GPULINK_REPORT_FLAGS_RESETTING),
};
