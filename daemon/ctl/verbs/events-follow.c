// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* New events as they come, also across a restart of the daemon. */
#include "ctl/client/client.h"
#include "ctl/verbs/events.h"
#include "ctl/sections/sections.h"
#include "ctl/args/times.h"
#include "ctl/args/verb.h"

void follower_release(struct follower *follower)
{
	json_object_put(follower->incidents);
	free(follower->store_id);
}

void print_followed(json_object *event)
{
	if (common.json)
		print_json_line(event);
	else
		print_event(event, 0, true);
}

static void take_event(struct follower *follower, json_object *event)
{
	/* A store that comes late goes on from its own numbers, which may have been used. */
	if (number_of(event, "sequence") <= follower->last_sequence &&
	    number_of(event, "usec") <= follower->last_usec)
		return;
	follower->last_sequence = max(follower->last_sequence, number_of(event, "sequence"));
	follower->last_usec = max(follower->last_usec, number_of(event, "usec"));
	note_incident(follower->incidents, event);
	if (filter_matches(follower->filter, event))
		print_followed(event);
}

static int on_event(sd_bus_message *signal, void *follower, sd_bus_error *error)
{
	_cleanup_(json_putp) json_object *event = client_read_event(signal);

	take_event(follower, event);
	return 0;
}

static int on_new_owner(sd_bus_message *signal, void *userdata, sd_bus_error *error)
{
	struct follower *follower = userdata;
	const char *owner = "";

	sd_bus_message_read(signal, "sss", NULL, NULL, &owner);
	follower->restarted = owner[0];
	fputs(owner[0] ? "gpulinkd is back.\n" : "gpulinkd has stopped; waiting for it.\n", stderr);
	return 0;
}

bool follower_subscribe(struct follower *follower)
{
	const char *store_id;

	if (client_add_match("type='signal',sender='" BUS_NAME "',interface='" MANAGER_INTERFACE
			     "',member='Event'",
			     on_event, follower) < 0 ||
	    client_add_match("type='signal',sender='org.freedesktop.DBus',"
			     "member='NameOwnerChanged',arg0='" BUS_NAME "'",
			     on_new_owner, follower) < 0)
		return false;
	store_id = client_get_string("StoreId");
	follower->store_id = store_id ? must(strdup(store_id)) : NULL;
	return store_id;
}

/* A daemon raises events before it has its name. */
static bool catch_up(struct follower *follower)
{
	_cleanup_(json_putp) json_object *events = NULL;
	const char *store_id = client_get_string("StoreId");
	json_object *event;

	follower->restarted = false;
	if (!store_id)
		return false;
	if (!gl_streq(store_id, follower->store_id ?: "")) {
		free(follower->store_id);
		follower->store_id = must(strdup(store_id));
		follower->last_sequence = 0;
	}
	events = client_events(follower->last_sequence);
	json_for_each(event, events)
		take_event(follower, event);
	return events;
}

int follow(struct follower *follower)
{
	for (;;) {
		u64 now = now_usec(CLOCK_REALTIME), until = follower->filter->until_usec;
		int ret = sd_bus_process(client_bus(), NULL);

		if (follower->restarted && !catch_up(follower) &&
		    client_failure() != CLIENT_NO_DAEMON)
			return client_fail();
		text_release();
		if (fflush(stdout))
			return EXIT_FAILURE;
		if (ret == 0 && now > until)
			return EXIT_SUCCESS;
		if (ret == 0)
			ret = sd_bus_wait(client_bus(), min(until - now + 1, DAY_USEC));
		if (ret < 0 && ret != -EINTR)
			return fail("The connection to the bus is lost: %s.", strerror(-ret));
	}
}
