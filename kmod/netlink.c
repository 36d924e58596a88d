// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The generic netlink family, as include/uapi/gpulink.yaml describes it. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <net/genetlink.h>

#include <gpulink/codec.h>

#include "module.h"
#include "netlink-policy.h"

static struct genl_family family;

/* Under gpulink_lock. The sequence counts notifications, also those that could not be built. */
static enum phase {
	STARTING,
	REGISTERED,
	EXITING
} phase;
static u64 sequence = 1;

static int put_report(struct sk_buff *skb, const void *report)
{
	size_t room = skb_tailroom(skb);
	size_t len = gl_report_encode(report, sequence, skb_tail_pointer(skb), room);

	if (len > room)
		return -EMSGSIZE;
	skb_put(skb, len);
	return 0;
}

/* Unaligned like the reports' numbers, so that no padding attribute is needed. */
static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put(skb, type, sizeof(value), &value);
}

static int put_report_key(struct sk_buff *skb, const void *object)
{
	const struct gl_report *report = object;

	if (put_u64(skb, GPULINK_A_REPORT_SEQUENCE, sequence) ||
	    nla_put_string(skb, GPULINK_A_REPORT_DEVICE, report->info.device) ||
	    nla_put_u32(skb, GPULINK_A_REPORT_READER, report->info.reader))
		return -EMSGSIZE;
	return 0;
}

static int put_path(struct sk_buff *skb, const void *object)
{
	const struct gpulink_path *path = object;

	if (put_u64(skb, GPULINK_A_PATH_SEQUENCE, sequence) ||
	    nla_put_string(skb, GPULINK_A_PATH_DEVICE, path->device) ||
	    nla_put_string(skb, GPULINK_A_PATH_PEER, path->peer) ||
	    nla_put_u32(skb, GPULINK_A_PATH_TYPE, path->path.type) ||
	    nla_put_u32(skb, GPULINK_A_PATH_WEIGHT, path->path.weight) ||
	    nla_put_u32(skb, GPULINK_A_PATH_DRIVER_WEIGHT, path->path.driver_weight) ||
	    nla_put_u32(skb, GPULINK_A_PATH_HOPS, path->path.hops) ||
	    nla_put_u32(skb, GPULINK_A_PATH_LINKS, path->path.links) ||
	    put_u64(skb, GPULINK_A_PATH_BANDWIDTH, path->path.bandwidth))
		return -EMSGSIZE;
	return 0;
}

static int put_config(struct sk_buff *skb, const void *object)
{
	const struct gl_roster *roster = object;

	if (nla_put_u32(skb, GPULINK_A_CONFIG_INTERVAL_MS, roster->interval_ms) ||
	    nla_put_u32(skb, GPULINK_A_CONFIG_SLOT_ORDER, roster->slot_order))
		return -EMSGSIZE;
	return 0;
}

/* Enough for any message but a whole report. */
#define SMALL_SIZE 256

typedef int (*put_fn)(struct sk_buff *skb, const void *object);

/* A reply to @info, or without one a notification. */
static struct sk_buff *new_message(const struct genl_info *info, u8 command, size_t size,
				   put_fn put, const void *object)
{
	/* A large report is a high-order allocation, and anyone may ask for one. */
	struct sk_buff *skb = genlmsg_new(size, GFP_KERNEL | __GFP_NOWARN);
	void *header;

	if (!skb)
		return NULL;
	header = genlmsg_put(skb, info ? info->snd_portid : 0, info ? info->snd_seq : 0, &family, 0,
			     command);
	if (WARN_ON_ONCE(!header || put(skb, object))) {
		nlmsg_free(skb);
		return NULL;
	}
	genlmsg_end(skb, header);
	return skb;
}

static void notify(u8 command, size_t size, put_fn put, const void *object)
{
	struct sk_buff *skb;

	lockdep_assert_held(&gpulink_lock);

	sequence++;
	if (phase != REGISTERED || !genl_has_listeners(&family, &init_net, 0))
		return;
	skb = new_message(NULL, command, size, put, object);
	if (skb)
		genlmsg_multicast(&family, skb, 0, 0, GFP_KERNEL);
	else
		genl_set_err(&family, &init_net, 0, 0, -ENOBUFS);
}

void gpulink_notify_report(const struct gl_report *report, size_t size)
{
	notify(GPULINK_CMD_REPORT_CHANGE_NTF, size, put_report, report);
}

void gpulink_notify_report_deleted(const struct gl_report *report)
{
	notify(GPULINK_CMD_REPORT_DELETE_NTF, SMALL_SIZE, put_report_key, report);
}

void gpulink_notify_path(const struct gpulink_path *path, u8 command)
{
	notify(command, SMALL_SIZE, put_path, path);
}

/* A dump's state, in its netlink_callback. */
struct dump_cursor {
	unsigned int index; /* of a path, or among all readers of all devices */
	u32 reader;	    /* 0 for all */
};

static struct dump_cursor *dump_cursor(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct dump_cursor) > sizeof(cb->ctx));
	return (struct dump_cursor *)cb->ctx;
}

/* Returns the first report at or after @cursor, and moves that there. */
static const void *next_report(struct dump_cursor *cursor, size_t *ret_size)
{
	const unsigned int readers = GL_READER_MAX + 1;

	for (; cursor->index < gpulink_n_devices * readers; cursor->index++) {
		const struct gpulink_device *device = gpulink_devices[cursor->index / readers];
		u32 reader = cursor->index % readers;

		if (device->reports[reader] && (!cursor->reader || reader == cursor->reader)) {
			*ret_size = device->sizes[reader];
			return device->reports[reader];
		}
	}
	return NULL;
}

static const void *next_path(struct dump_cursor *cursor, size_t *ret_size)
{
	*ret_size = SMALL_SIZE;
	return gpulink_path_at(cursor->index);
}

static int dump_one(struct sk_buff *skb, struct netlink_callback *cb, u8 command, size_t size,
		    put_fn put, const void *object)
{
	void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family,
				   NLM_F_MULTI, command);

	if (!header)
		return -EMSGSIZE;
	if (size > skb_tailroom(skb) || put(skb, object)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genl_dump_check_consistent(cb, header);
	genlmsg_end(skb, header);
	return 0;
}

/* Anyone may dump, and the samplers need the lock, so it is held to fill one buffer and no more. */
static int dump(struct sk_buff *skb, struct netlink_callback *cb, u8 command, put_fn put,
		const void *(*next)(struct dump_cursor *cursor, size_t *ret_size))
{
	struct dump_cursor *cursor = dump_cursor(cb);
	const void *object;
	size_t size;
	int ret = 0;

	if (nlmsg_attrlen(cb->nlh, GENL_HDRLEN) !=
	    (cursor->reader ? nla_total_size(sizeof(u32)) : 0)) {
		NL_SET_ERR_MSG(cb->extack, "a dump takes no attributes, except a report's reader");
		return -EINVAL;
	}

	mutex_lock(&gpulink_lock);
	/* A listener can find the family, and dump, before its registration has returned. */
	if (phase == STARTING)
		phase = REGISTERED;
	cb->seq = gpulink_generation;
	for (; (object = next(cursor, &size)); cursor->index++) {
		ret = dump_one(skb, cb, command, size, put, object);
		if (ret)
			break;
	}
	mutex_unlock(&gpulink_lock);

	if (ret && !skb->len) {
		NL_SET_ERR_MSG(cb->extack, "a report grew during the dump; try again");
		return -EAGAIN;
	}
	return ret ? skb->len : 0;
}

/* A report is never split, and one with many links outgrows the usual buffer. */
static int report_dump_start(struct netlink_callback *cb)
{
	const struct nlattr *reader =
		nlmsg_find_attr(cb->nlh, GENL_HDRLEN, GPULINK_A_REPORT_READER);
	struct dump_cursor cursor = { .reader = reader ? nla_get_u32(reader) : 0 };
	size_t size, largest = 0;

	*dump_cursor(cb) = cursor;
	mutex_lock(&gpulink_lock);
	for (; next_report(&cursor, &size); cursor.index++)
		largest = max(largest, size);
	mutex_unlock(&gpulink_lock);

	cb->min_dump_alloc = nlmsg_total_size(genlmsg_total_size(largest));
	return 0;
}

static int report_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump(skb, cb, GPULINK_CMD_REPORT_GET, put_report, next_report);
}

static int path_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump(skb, cb, GPULINK_CMD_PATH_GET, put_path, next_path);
}

static int get_report_key(struct genl_info *info, const char **device, u32 *reader)
{
	if (!info->attrs[GPULINK_A_REPORT_DEVICE] || !info->attrs[GPULINK_A_REPORT_READER]) {
		GENL_SET_ERR_MSG(info, "device and reader are required");
		return -EINVAL;
	}
	*device = nla_data(info->attrs[GPULINK_A_REPORT_DEVICE]);
	*reader = nla_get_u32(info->attrs[GPULINK_A_REPORT_READER]);
	return 0;
}

static int report_get(struct sk_buff *request, struct genl_info *info)
{
	const struct gl_report *report = NULL;
	struct gpulink_device *device;
	struct sk_buff *reply = NULL;
	const char *id;
	u32 reader;
	int ret;

	ret = get_report_key(info, &id, &reader);
	if (ret)
		return ret;

	mutex_lock(&gpulink_lock);
	device = gpulink_device_find(id);
	if (device)
		report = device->reports[reader];
	if (report)
		reply = new_message(info, GPULINK_CMD_REPORT_GET, device->sizes[reader], put_report,
				    report);
	mutex_unlock(&gpulink_lock);

	if (!report) {
		GENL_SET_ERR_MSG(info, "no report of this device by this reader");
		return -ENOENT;
	}
	return reply ? genlmsg_reply(reply, info) : -ENOMEM;
}

static int check_mirrored_reader(struct genl_info *info, u32 reader)
{
	if (GL_PORTABLE_READER_MASK & BIT(reader)) {
		NL_SET_ERR_MSG_ATTR(info->extack, info->attrs[GPULINK_A_REPORT_READER],
				    "the module runs this reader itself");
		return -EINVAL;
	}
	return 0;
}

static int parse_mirrored_report(struct genl_info *info, struct gl_report *report)
{
	const char *why;
	int ret;

	ret = gl_report_decode(report, nlmsg_attrdata(info->nlhdr, GENL_HDRLEN),
			       nlmsg_attrlen(info->nlhdr, GENL_HDRLEN), &why);
	if (ret) {
		/* The macro takes only literals; @why is one. */
		info->extack->_msg = why;
		return ret;
	}
	if (!report->info.kind || !report->lifetime_ms) {
		GENL_SET_ERR_MSG(info, "kind and lifetime-ms are required");
		return -EINVAL;
	}
	return check_mirrored_reader(info, report->info.reader);
}

static int report_set(struct sk_buff *request, struct genl_info *info)
{
	struct gl_report *report = kzalloc(sizeof(*report), GFP_KERNEL);
	int ret;

	if (!report)
		return -ENOMEM;

	ret = parse_mirrored_report(info, report);
	if (!ret) {
		mutex_lock(&gpulink_lock);
		ret = gpulink_mirror_set(report);
		mutex_unlock(&gpulink_lock);
		if (ret == -E2BIG)
			GENL_SET_ERR_MSG(info, "too many devices");
	}
	gl_report_release(report);
	kfree(report);
	return ret;
}

static int report_delete(struct sk_buff *request, struct genl_info *info)
{
	const char *id;
	u32 reader;
	int ret;

	ret = get_report_key(info, &id, &reader) ?: check_mirrored_reader(info, reader);
	if (ret)
		return ret;

	mutex_lock(&gpulink_lock);
	ret = gpulink_mirror_delete(id, reader);
	mutex_unlock(&gpulink_lock);
	if (ret)
		GENL_SET_ERR_MSG(info, "no report of this device by this reader");
	return ret;
}

static int config_get(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *reply;

	mutex_lock(&gpulink_lock);
	reply = new_message(info, GPULINK_CMD_CONFIG_GET, SMALL_SIZE, put_config, &gpulink_roster);
	mutex_unlock(&gpulink_lock);
	return reply ? genlmsg_reply(reply, info) : -ENOMEM;
}

static int config_set(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *interval = info->attrs[GPULINK_A_CONFIG_INTERVAL_MS];
	const struct nlattr *slot_order = info->attrs[GPULINK_A_CONFIG_SLOT_ORDER];

	mutex_lock(&gpulink_lock);
	if (interval)
		gpulink_roster.interval_ms = nla_get_u32(interval);
	if (slot_order)
		gpulink_roster.slot_order = nla_get_u32(slot_order);
	gl_roster_sample_now(&gpulink_roster, NULL, ktime_get_boottime_ns());
	mutex_unlock(&gpulink_lock);
	return 0;
}

static int sample(struct sk_buff *request, struct genl_info *info)
{
	struct nlattr *device = info->attrs[GPULINK_A_REPORT_DEVICE];
	struct nlattr *flags = info->attrs[GPULINK_A_REPORT_FLAGS];
	const char *id = device ? nla_data(device) : NULL;
	unsigned int count;

	mutex_lock(&gpulink_lock);
	if (flags && nla_get_u32(flags) & GPULINK_REPORT_FLAGS_RESETTING)
		count = gl_roster_announce_reset(&gpulink_roster, id, ktime_get_boottime_ns());
	else
		count = gl_roster_sample_now(&gpulink_roster, id, ktime_get_boottime_ns());
	mutex_unlock(&gpulink_lock);

	if (device && !count) {
		NL_SET_ERR_MSG_ATTR(info->extack, device, "the module reads no such device");
		return -ENOENT;
	}
	return 0;
}

#define POLICY(name) .policy = (name), .maxattr = ARRAY_SIZE(name) - 1

static const struct genl_ops ops[] = {
	{
		.cmd = GPULINK_CMD_REPORT_GET,
		.doit = report_get,
		.start = report_dump_start,
		.dumpit = report_dump,
		POLICY(gpulink_report_get_policy),
	},
	{
		.cmd = GPULINK_CMD_REPORT_SET,
		.doit = report_set,
		.flags = GENL_ADMIN_PERM,
		POLICY(gpulink_report_set_policy),
	},
	{
		.cmd = GPULINK_CMD_REPORT_DELETE,
		.doit = report_delete,
		.flags = GENL_ADMIN_PERM,
		POLICY(gpulink_report_get_policy),
	},
	{
		.cmd = GPULINK_CMD_PATH_GET,
		.dumpit = path_dump,
	},
	{
		.cmd = GPULINK_CMD_CONFIG_GET,
		.doit = config_get,
	},
	{
		.cmd = GPULINK_CMD_CONFIG_SET,
		.doit = config_set,
		.flags = GENL_ADMIN_PERM,
		POLICY(gpulink_config_set_policy),
	},
	{
		.cmd = GPULINK_CMD_SAMPLE,
		.doit = sample,
		.flags = GENL_ADMIN_PERM,
		POLICY(gpulink_sample_policy),
	},
};

static const struct genl_multicast_group groups[] = { { .name = GPULINK_MCGRP_MONITOR } };

static struct genl_family family __ro_after_init = {
	.name = GPULINK_FAMILY_NAME,
	.version = GPULINK_FAMILY_VERSION,
	.module = THIS_MODULE,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

static void set_phase(enum phase value)
{
	mutex_lock(&gpulink_lock);
	phase = value;
	mutex_unlock(&gpulink_lock);
}

int __init gpulink_netlink_init(void)
{
	int ret = genl_register_family(&family);

	if (!ret)
		set_phase(REGISTERED);
	return ret;
}

void gpulink_netlink_exit(void)
{
	/* Send no notifications for the devices that unloading removes: they are not lost. */
	set_phase(EXITING);
	genl_unregister_family(&family);
}
