// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Notifications and requests have a socket each. Requests are synchronous: the
 * module answers from its cache, in the caller's own context.
 */
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include <gpulink/codec.h>

#include "log.h"
#include "module-client.h"

#define RECEIVE_BUFFER_SIZE (512 * 1024)
#define DUMP_ATTEMPTS 5

struct module_client {
	const struct config *config;
	const struct source_events *events;
	void *userdata;
	struct nl_sock *requests, *notifications;
	sd_event_source *io;
	int family; /* 0 while the module is not loaded */

	u64 sequence;	   /* the notifications up to this one are accounted for */
	u64 dump_sequence; /* the same, once the dump under way has succeeded */
	bool must_dump, must_resolve, complained;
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
	} else if (!client->complained) {
		log_warning("Ignoring a report from the module: %s.", why);
		client->complained = true;
	}
}

static int take_dumped(struct nl_msg *message, void *userdata)
{
	struct module_client *client = userdata;

	if (!client->dump_sequence)
		client->dump_sequence = sequence_of(nlmsg_hdr(message));
	deliver(client, nlmsg_hdr(message), false);
	return NL_OK;
}

static struct nl_msg *new_request(const struct module_client *client, u8 command, int flags)
{
	struct nl_msg *message = must(nlmsg_alloc());

	must(genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, client->family, 0, flags, command,
			 GPULINK_FAMILY_VERSION));
	return message;
}

/* Takes over @message. Returns 0 or a libnl error. */
static int request(struct module_client *client, struct nl_msg *message)
{
	int ret = nl_send_auto(client->requests, message);

	nlmsg_free(message);
	return ret < 0 ? ret : nl_recvmsgs_default(client->requests);
}

static int connect_requests(struct module_client *client)
{
	nl_socket_free(client->requests);
	client->requests = must(nl_socket_alloc());
	nl_socket_modify_cb(client->requests, NL_CB_VALID, NL_CB_CUSTOM, take_dumped, client);
	return genl_connect(client->requests);
}

static int dump(struct module_client *client)
{
	int ret = -NLE_DUMP_INTR;

	for (int attempt = 0; ret < 0 && attempt < DUMP_ATTEMPTS; attempt++) {
		client->dump_sequence = 0;
		client->events->begin_listing(client->userdata);
		ret = request(client, new_request(client, GPULINK_CMD_REPORT_GET, NLM_F_DUMP));
		/* What a failed dump leaves unread would be taken for the next answer. */
		if (ret < 0)
			connect_requests(client);
	}
	if (ret < 0)
		return ret;

	client->sequence = max(client->sequence, client->dump_sequence);
	client->must_dump = false;
	client->events->end_listing(client->userdata);
	return 0;
}

static void configure(struct module_client *client)
{
	struct nl_msg *message = new_request(client, GPULINK_CMD_CONFIG_SET, NLM_F_ACK);
	int ret;

	nla_put_u32(message, GPULINK_A_CONFIG_INTERVAL_MS,
		    client->config->interval_ns / NSEC_PER_MSEC);
	nla_put_u32(message, GPULINK_A_CONFIG_SLOT_ORDER, client->config->slot_order);
	ret = request(client, message);
	if (ret < 0) {
		log_warning(
			"Cannot set the module's interval and slot order, so its own apply: %s.",
			nl_geterror(ret));
		connect_requests(client);
	}
}

/* Ids are handed out anew, and memberships dropped, each time the module loads. */
static void resolve(struct module_client *client)
{
	int family = genl_ctrl_resolve(client->requests, GPULINK_FAMILY_NAME);
	int group = family < 0 ? family :
				 genl_ctrl_resolve_grp(client->requests, GPULINK_FAMILY_NAME,
						       GPULINK_MCGRP_MONITOR);
	bool present = group >= 0 && nl_socket_add_membership(client->notifications, group) >= 0;

	client->must_resolve = false;
	client->must_dump = present;
	client->family = present ? family : 0;
	client->sequence = 0;
	if (!present)
		connect_requests(client);
	client->events->presence(client->userdata, present);
	if (present)
		configure(client);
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
		/* The news that the module was reloaded may have been among them. */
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
	resolve(client);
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
