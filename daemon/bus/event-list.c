// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Replies that are lists of events. */
#include "bus/private.h"

/* About a millisecond's work, which is how long a fault may have to wait. */
#define EVENTS_PER_TURN 200

struct event_list {
	sd_bus_message *call, *reply;
	struct vec events;
	unsigned int next;
};

/* Appends up to @count events, and sends the reply after the last. */
static int add_events(sd_bus_message *call, sd_bus_message **reply, const struct vec *events,
		      unsigned int *next, unsigned int count)
{
	int ret = 0;

	if (!*reply) {
		ret = sd_bus_message_new_method_return(call, reply);
		if (ret >= 0)
			ret = sd_bus_message_open_container(*reply, 'a', "(" BUS_EVENT ")");
	}
	for (; ret >= 0 && count && *next < events->count; count--) {
		ret = sd_bus_message_open_container(*reply, 'r', BUS_EVENT);
		if (ret >= 0)
			ret = bus_append_event(*reply, events->items[(*next)++]);
		if (ret >= 0)
			ret = sd_bus_message_close_container(*reply);
	}
	if (ret < 0 || *next < events->count)
		return ret;
	ret = sd_bus_message_close_container(*reply);
	return ret < 0 ? ret : sd_bus_send(NULL, *reply, NULL);
}

int bus_reply_with_events(sd_bus_message *call, const struct vec *events)
{
	_cleanup_(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	unsigned int next = 0;

	return add_events(call, &reply, events, &next, events->count);
}

static void event_list_free(void *userdata)
{
	struct event_list *list = userdata;

	sd_bus_message_unref(list->call);
	sd_bus_message_unref(list->reply);
	events_release(&list->events);
	free(list);
}

static int take_turn(sd_event_source *source, uint64_t usec, void *userdata)
{
	struct event_list *list = userdata;
	int ret = add_events(list->call, &list->reply, &list->events, &list->next, EVENTS_PER_TURN);

	if (ret >= 0 && list->next < list->events.count)
		return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
	bus_finish_call(list->call, ret);
	list->call = NULL;
	/* The loop has the only reference, so this frees the source and the list. */
	return sd_event_source_set_floating(source, false);
}

void bus_finish_with_events(const struct vec *events, void *call)
{
	sd_event *loop = sd_bus_get_event(sd_bus_message_get_bus(call));
	_cleanup_(sd_event_source_unrefp) sd_event_source *source = NULL;
	struct event_list *list;

	/* A timer, since a deferred source would always come first. It fails once the loop has
	 * ended. */
	if (events->count <= EVENTS_PER_TURN || !loop ||
	    sd_event_add_time(loop, &source, CLOCK_MONOTONIC, 0, 1, take_turn, NULL) < 0) {
		bus_finish_call(call, bus_reply_with_events(call, events));
		return;
	}
	list = new0(struct event_list);
	list->call = call;
	events_copy(&list->events, events);
	sd_event_source_set_userdata(source, list);
	sd_event_source_set_destroy_callback(source, event_list_free);
	sd_event_source_set_floating(source, true);
}
