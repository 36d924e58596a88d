// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Notifications and requests have a socket each. Requests are synchronous: the
 * module answers from its cache, in the caller's own context.
 */
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include <gpulink/codec.h>
#include <gpulink/readers.h>

#include "base/log.h"
#include "source/module-client.h"

#define RECEIVE_BUFFER_SIZE (512 * 1024)
/* A request must fit whole. The kernel doubles this, and the largest report takes 350 KiB. */
#define SEND_BUFFER_SIZE (192 * 1024)
#define DUMP_ATTEMPTS 5

struct module_client {
	const struct config *config;
	const struct source_events *events;
	void *userdata;
	struct nl_sock *requests, *notifications;
	sd_event_source *io;
	int family; /* 0 while the module is not loaded */
	bool outdated;

	u64 sequence;		       /* the notifications up to this one are accounted for */
	u64 first_dumped, last_dumped; /* the sequence at each end of the dump under way */
	bool must_dump, must_resolve;
	bool warned_of_report, warned_of_mirror;
	char refusal[GL_TEXT_SIZE]; /* the kernel's message for the last failed request */
	struct gl_report report;
};

/* The sequence has the same number in reports and paths. */
static u64 sequence_of(struct nlmsghdr *header)
{
	struct nlattr *attr = nlmsg_find_attr(header, GENL_HDRLEN, GPULINK_A_REPORT_SEQUENCE);

	_Static_assert((int)GPULINK_A_REPORT_SEQUENCE == (int)GPULINK_A_PATH_SEQUENCE, "");
	return attr ? nla_get_u64(attr) : 0;
}

static void deliver(struct module_client *client, struct nlmsghdr *header, bool deleted)
{
	const char *why;

	if (!gl_report_decode(&client->report, nlmsg_attrdata(header, GENL_HDRLEN),
			      nlmsg_attrlen(header, GENL_HDRLEN), &why)) {
		client->events->report(client->userdata, &client->report, deleted);
	} else if (!client->warned_of_report) {
		log_warning("Ignoring a report from the module: %s.", why);
		client->warned_of_report = true;
	}
}

static int take_dumped(struct nl_msg *message, void *userdata)
{
	struct module_client *client = userdata;

	client->last_dumped = sequence_of(nlmsg_hdr(message));
	if (!client->first_dumped)
		client->first_dumped = client->last_dumped;
	deliver(client, nlmsg_hdr(message), false);
	return NL_OK;
}

static int take_error(struct sockaddr_nl *sender, struct nlmsgerr *error, void *userdata)
{
	struct nlmsghdr *header = (struct nlmsghdr *)((char *)error - NLMSG_HDRLEN);
	struct module_client *client = userdata;
	struct nlattr *text = NULL;

	if (header->nlmsg_flags & NLM_F_CAPPED)
		text = nlmsg_find_attr(header, sizeof(*error), NLMSGERR_ATTR_MSG);
	if (text)
		nla_strlcpy(client->refusal, text, sizeof(client->refusal));
	return NL_STOP;
}

/* libnl ignores an error at the end of a dump, so the missing devices would look lost. */
static int take_end_of_dump(struct nl_msg *message, void *userdata)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	const int *error = nlmsg_data(header);

	if (nlmsg_datalen(header) >= (int)sizeof(*error) && *error < 0)
		return -nl_syserr2nlerr(*error);
	return NL_STOP;
}

static int connect_requests(struct module_client *client)
{
	struct nl_sock *socket = must(nl_socket_alloc());
	const int on = 1;
	int ret;

	nl_socket_free(client->requests);
	client->requests = socket;
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take_dumped, client);
	nl_socket_modify_cb(socket, NL_CB_FINISH, NL_CB_CUSTOM, take_end_of_dump, NULL);
	nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, take_error, client);
	ret = genl_connect(socket);
	if (ret < 0)
		return ret;

	/* Without these a refusal only lacks its message. */
	setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	return nl_socket_set_buffer_size(socket, 0, SEND_BUFFER_SIZE);
}

/* @room is for attributes. */
static struct nl_msg *new_request(const struct module_client *client, u8 command, int flags,
				  size_t room)
{
	struct nl_msg *message = must(nlmsg_alloc_size(nlmsg_total_size(GENL_HDRLEN + room)));

	must(genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, client->family, 0, flags, command,
			 GPULINK_FAMILY_VERSION));
	return message;
}

/* Takes over @message. Returns 0 or a libnl error. */
static int request(struct module_client *client, struct nl_msg *message)
{
	int ret = nl_send_auto(client->requests, message);

	nlmsg_free(message);
	client->refusal[0] = '\0';
	if (ret >= 0)
		ret = nl_recvmsgs_default(client->requests);
	/* What a failed request leaves unread would be taken for the next answer. */
	if (ret < 0)
		connect_requests(client);
	return ret;
}

/* The module may have gone a moment ago, with its notification still queued. */
static bool refused(int ret)
{
	return ret < 0 && ret != -NLE_OBJ_NOTFOUND;
}

static const char *refusal(const struct module_client *client, int ret)
{
	return client->refusal[0] ? client->refusal : nl_geterror(ret);
}

/* A @reader of 0 asks for all. */
static struct nl_msg *new_dump(const struct module_client *client, u32 reader)
{
	struct nl_msg *message = new_request(client, GPULINK_CMD_REPORT_GET, NLM_F_DUMP,
					     nla_total_size(sizeof(u32)));

	if (reader)
		nla_put_u32(message, GPULINK_A_REPORT_READER, reader);
	return message;
}

/* Asks for one reader after another, so that the mirrors do not come back. */
static int dump_readers(struct module_client *client)
{
	int ret = 0;

	for (u32 reader = 1; reader <= GL_READER_MAX && ret >= 0; reader++)
		if (GL_PORTABLE_READER_MASK & BIT(reader))
			ret = request(client, new_dump(client, reader));
	/* An older module knows no filter, or not this reader. */
	if (ret == -NLE_INVAL || ret == -NLE_RANGE)
		ret = request(client, new_dump(client, 0));
	return ret;
}

/* A dump that fails is repeated at the next notification or poll. */
static void dump(struct module_client *client)
{
	int ret = -NLE_DUMP_INTR;

	client->must_dump = true;
	for (int attempt = 0; refused(ret) && attempt < DUMP_ATTEMPTS; attempt++) {
		client->first_dumped = client->last_dumped = 0;
		client->events->begin_listing(client->userdata);
		ret = dump_readers(client);
	}
	if (ret < 0)
		return;

	/*
	 * A notification sent between two buffers is newer than the first and older
	 * than the second, so it can be neither skipped nor applied.
	 */
	client->must_dump = client->first_dumped != client->last_dumped;
	client->sequence = max(client->sequence, client->last_dumped);
	client->events->end_listing(client->userdata);
}

/* A module that takes no flags with this request has readers that miss faults. */
static bool find_outdated(struct module_client *client)
{
	struct nl_msg *message =
		new_request(client, GPULINK_CMD_SAMPLE, NLM_F_ACK, nla_total_size(sizeof(u32)));

	nla_put_u32(message, GPULINK_A_REPORT_FLAGS, 0);
	return request(client, message) == -NLE_INVAL;
}

bool module_client_is_outdated(const struct module_client *client)
{
	return client->outdated;
}

static void configure(struct module_client *client)
{
	/* A probe then reads too, and two readers would exceed a virtual function's quota. */
	bool replaced = client->outdated && client->config->source == SOURCE_AUTO;
	struct nl_msg *message;
	int ret;

	if (!client->family)
		return;

	message = new_request(client, GPULINK_CMD_CONFIG_SET, NLM_F_ACK,
			      2 * nla_total_size(sizeof(u32)));
	nla_put_u32(message, GPULINK_A_CONFIG_INTERVAL_MS,
		    replaced ? GPULINK_MAX_INTERVAL_MS :
			       client->config->interval_ns / NSEC_PER_MSEC);
	nla_put_u32(message, GPULINK_A_CONFIG_SLOT_ORDER, client->config->slot_order);
	ret = request(client, message);
	if (refused(ret))
		log_warning(
			"Cannot set the module's interval and slot order, so its own apply: %s.",
			refusal(client, ret));
}

void module_client_sample(struct module_client *client, const char *device, bool resetting)
{
	struct nl_msg *message;

	if (!client->family)
		return;
	message = new_request(client, GPULINK_CMD_SAMPLE, NLM_F_ACK,
			      nla_total_size(GL_ID_SIZE) + nla_total_size(sizeof(u32)));
	if (device[0])
		nla_put_string(message, GPULINK_A_REPORT_DEVICE, device);
	if (resetting)
		nla_put_u32(message, GPULINK_A_REPORT_FLAGS, GPULINK_REPORT_FLAGS_RESETTING);
	/* After a refusal the next regular sample finds the same, only later. */
	request(client, message);
}

static struct nl_msg *new_report_set(const struct module_client *client,
				     const struct gl_report *report)
{
	size_t size = gl_report_encode(report, 0, NULL, 0);
	struct nl_msg *message = new_request(client, GPULINK_CMD_REPORT_SET, NLM_F_ACK, size);

	gl_report_encode(report, 0, must(nlmsg_reserve(message, size, NLMSG_ALIGNTO)), size);
	return message;
}

static struct nl_msg *new_report_delete(const struct module_client *client,
					const struct gl_report *report)
{
	struct nl_msg *message =
		new_request(client, GPULINK_CMD_REPORT_DELETE, NLM_F_ACK,
			    nla_total_size(GL_ID_SIZE) + nla_total_size(sizeof(u32)));

	nla_put_string(message, GPULINK_A_REPORT_DEVICE, report->info.device);
	nla_put_u32(message, GPULINK_A_REPORT_READER, report->info.reader);
	return message;
}

void module_client_mirror(struct module_client *client, const struct gl_report *report,
			  bool deleted)
{
	int ret;

	/* A report has no lifetime, and nothing to show, until its first read has ended. */
	if (!client || !client->family || (!deleted && !report->lifetime_ms))
		return;

	ret = request(client,
		      deleted ? new_report_delete(client, report) : new_report_set(client, report));
	if (refused(ret) && !client->warned_of_mirror) {
		log_warning("The module refuses the report on %s, so sysfs will lack it: %s.",
			    report->info.device, refusal(client, ret));
		client->warned_of_mirror = true;
	}
}

/* Returns the family's id, or 0. Memberships are dropped when the module unloads. */
static int join_family(struct module_client *client)
{
	int family = genl_ctrl_resolve(client->requests, GPULINK_FAMILY_NAME);
	int group = family < 0 ? family :
				 genl_ctrl_resolve_grp(client->requests, GPULINK_FAMILY_NAME,
						       GPULINK_MCGRP_MONITOR);

	if (group >= 0 && nl_socket_add_membership(client->notifications, group) >= 0)
		return family;
	connect_requests(client);
	return 0;
}

static void follow_family(struct module_client *client, int family)
{
	client->family = family;
	client->outdated = family && find_outdated(client);
	client->warned_of_mirror = false;
	client->events->presence(client->userdata, family);
	configure(client);
}

/* Ids are handed out in turn, so the same id is the same load of the module. */
static void resolve(struct module_client *client)
{
	int family = join_family(client);

	client->must_resolve = false;
	client->must_dump = true;
	client->sequence = 0;
	if (family != client->family)
		follow_family(client, family);
}

static bool concerns_the_family(struct nlmsghdr *header)
{
	struct nlattr *name = nlmsg_find_attr(header, GENL_HDRLEN, CTRL_ATTR_FAMILY_NAME);
	u8 command = genlmsg_hdr(header)->cmd;

	return (command == CTRL_CMD_NEWFAMILY || command == CTRL_CMD_DELFAMILY) && name &&
	       nla_strcmp(name, GPULINK_FAMILY_NAME) == 0;
}

static int take_notification(struct nl_msg *message, void *userdata)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct module_client *client = userdata;
	u64 sequence;
	u8 command;

	if (nlmsg_get_src(message)->nl_pid || !genlmsg_valid_hdr(header, 0))
		return NL_SKIP;
	if (header->nlmsg_type == GENL_ID_CTRL)
		client->must_resolve |= concerns_the_family(header);
	if (header->nlmsg_type != client->family || client->must_resolve || client->must_dump)
		return NL_OK;

	sequence = sequence_of(header);
	command = genlmsg_hdr(header)->cmd;
	if (sequence <= client->sequence)
		return NL_OK;
	/* After a gap, what follows would be judged without what was lost. */
	if (sequence != client->sequence + 1) {
		client->must_dump = true;
		return NL_OK;
	}
	client->sequence = sequence;

	if (command == GPULINK_CMD_REPORT_CHANGE_NTF || command == GPULINK_CMD_REPORT_DELETE_NTF)
		deliver(client, header, command == GPULINK_CMD_REPORT_DELETE_NTF);
	return NL_OK;
}

/* After an overrun the kernel drops everything until the queue is empty. */
static void drain(struct module_client *client)
{
	struct nl_cb *callbacks = nl_socket_get_cb(client->notifications);
	int ret;

	while ((ret = nl_recvmsgs_report(client->notifications, callbacks)) > 0 ||
	       ret == -NLE_NOMEM) {
		if (ret > 0)
			continue;
		log_info("Netlink notifications were lost; fetching the state anew.");
		client->must_dump = true;
		/* One of them may have said that the module was reloaded. */
		client->must_resolve = true;
	}
	nl_cb_put(callbacks);
}

static void catch_up(struct module_client *client, bool want_dump)
{
	drain(client);
	if (client->must_resolve)
		resolve(client);
	if (client->family && (want_dump || client->must_dump))
		dump(client);
	client->events->idle(client->userdata);
}

static int take_notifications(sd_event_source *source, int fd, uint32_t revents, void *client)
{
	catch_up(client, false);
	return 0;
}

void module_client_poll(struct module_client *client)
{
	catch_up(client, true);
}

static int connect_notifications(struct module_client *client)
{
	struct nl_sock *socket = must(nl_socket_alloc());
	int group, ret;

	client->notifications = socket;
	nl_socket_disable_seq_check(socket);
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, take_notification, client);
	ret = genl_connect(socket);
	if (ret < 0)
		return ret;
	nl_socket_set_buffer_size(socket, RECEIVE_BUFFER_SIZE, 0);

	group = genl_ctrl_resolve_grp(client->requests, "nlctrl", "notify");
	ret = group < 0 ? group : nl_socket_add_membership(socket, group);
	return ret < 0 ? ret : nl_socket_set_nonblocking(socket);
}

int module_client_new(sd_event *loop, const struct config *config,
		      const struct source_events *events, void *userdata,
		      struct module_client **ret_client)
{
	struct module_client *client = new0(struct module_client);
	int ret;

	*client =
		(struct module_client){ .config = config, .events = events, .userdata = userdata };
	ret = connect_requests(client) ?: connect_notifications(client);
	if (ret < 0)
		ret = log_error_errno(-EIO, "Cannot use generic netlink: %s.", nl_geterror(ret));
	else
		ret = sd_event_add_io(loop, &client->io, nl_socket_get_fd(client->notifications),
				      EPOLLIN, take_notifications, client);
	if (ret < 0) {
		module_client_free(client);
		return ret;
	}

	*ret_client = client;
	follow_family(client, join_family(client));
	if (client->family)
		dump(client);
	return 0;
}

void module_client_free(struct module_client *client)
{
	if (!client)
		return;
	sd_event_source_disable_unref(client->io);
	nl_socket_free(client->requests);
	nl_socket_free(client->notifications);
	gl_report_release(&client->report);
	free(client);
}
