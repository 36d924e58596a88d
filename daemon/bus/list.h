/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include <systemd/sd-bus.h>

#include "base/util.h"

/* A reply that is an array of structures. The first error is kept for list_send(). */
struct list {
	sd_bus_message *reply;
	const char *signature; /* of an element */
	int ret;
};

static inline struct list list_begin(sd_bus_message *call, const char *signature)
{
	struct list list = { .signature = signature };

	list.ret = sd_bus_message_new_method_return(call, &list.reply);
	if (list.ret >= 0)
		list.ret = sd_bus_message_open_container(list.reply, 'a', signature);
	return list;
}

#define list_add(list, ...)                                                                      \
	((list)->ret = (list)->ret < 0 ? (list)->ret :                                           \
					 sd_bus_message_append((list)->reply, (list)->signature, \
							       __VA_ARGS__))

static inline int list_send(const struct list *list)
{
	_cleanup_(sd_bus_message_unrefp) sd_bus_message *reply = list->reply;
	int ret = list->ret < 0 ? list->ret : sd_bus_message_close_container(reply);

	return ret < 0 ? ret : sd_bus_send(NULL, reply, NULL);
}
