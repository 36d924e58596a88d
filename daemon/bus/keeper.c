// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/log.h"
#include "base/util.h"
#include "bus/keeper.h"
#include "protocol/bus.h"

#define RETRY_USEC (500 * USEC_PER_MSEC)
/* Calls are counted from when the write queue was last empty. */
#define MAX_BACKLOG_ANSWERS 64
#define MAX_BACKLOG_REFUSALS 4096

#define DBUS_REQUEST_NAME_REPLY_PRIMARY_OWNER 1

/* Replies that the broker does not read stay in our memory, and anyone may ask for them. */
static int limit_backlog(sd_bus_message *message, void *userdata, sd_bus_error *error)
{
	struct bus_keeper *keeper = userdata;
	uint64_t queued = 0;

	sd_bus_get_n_queued_write(keeper->connection, &queued);
	if (!queued)
		keeper->calls_in_backlog = 0;
	if (!sd_bus_message_is_method_call(message, NULL, NULL))
		return 0;
	if (keeper->calls_in_backlog == MAX_BACKLOG_ANSWERS + MAX_BACKLOG_REFUSALS)
		return 1;
	if (keeper->calls_in_backlog++ < MAX_BACKLOG_ANSWERS)
		return 0;
	return sd_bus_error_set(error, SD_BUS_ERROR_LIMITS_EXCEEDED,
				"Too many answers are waiting for the bus; try again.");
}

static int log_name_error(int error)
{
	if (error == -EEXIST)
		return log_error_errno(error,
				       "Another gpulinkd already has the name " BUS_NAME ".");
	if (error == -EACCES)
		return log_error_errno(
			error,
			"The bus refuses the name " BUS_NAME
			". Install its policy and run it as gpulink or root, or use --user.");
	return log_error_errno(error, "Cannot take the name " BUS_NAME ": %m");
}

static int retry_later(struct bus_keeper *keeper)
{
	sd_event_source_set_time_relative(keeper->retry, RETRY_USEC);
	return sd_event_source_set_enabled(keeper->retry, SD_EVENT_ONESHOT);
}

static int on_name_reply(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	int ret = -sd_bus_message_get_errno(reply);
	struct bus_keeper *keeper = userdata;
	uint32_t outcome = 0;

	if (ret == -EACCES)
		return sd_event_exit(keeper->loop, log_name_error(ret));
	/* The bus has gone again, or does not answer. */
	if (ret < 0 || sd_bus_message_read(reply, "u", &outcome) < 0)
		return retry_later(keeper);
	if (outcome != DBUS_REQUEST_NAME_REPLY_PRIMARY_OWNER)
		return sd_event_exit(keeper->loop, log_name_error(-EEXIST));

	log_info("The connection to the bus is back.");
	keeper->has_name = true;
	keeper->disconnected = false;
	return 0;
}

static int on_disconnected(sd_bus_message *message, void *userdata, sd_bus_error *error)
{
	struct bus_keeper *keeper = userdata;

	if (!keeper->disconnected)
		log_error("The connection to the bus is lost. The journal and the metrics go on.");
	keeper->disconnected = true;
	return retry_later(keeper);
}

static int connect_to_bus(struct bus_keeper *keeper)
{
	_cleanup_(sd_bus_close_unrefp) sd_bus *connection = NULL;
	int ret =
		keeper->user_bus ? sd_bus_open_user(&connection) : sd_bus_open_system(&connection);

	if (ret >= 0)
		ret = sd_bus_match_signal_async(connection, NULL, "org.freedesktop.DBus.Local",
						NULL, "org.freedesktop.DBus.Local", "Disconnected",
						on_disconnected, NULL, keeper);
	if (ret >= 0)
		ret = sd_bus_add_filter(connection, NULL, limit_backlog, keeper);
	if (ret >= 0)
		ret = keeper->export_objects(connection, keeper->userdata);
	/* The store's last events are signalled after the loop has ended. */
	if (ret >= 0)
		ret = sd_bus_set_close_on_exit(connection, false);
	if (ret >= 0)
		ret = sd_bus_attach_event(connection, keeper->loop, SD_EVENT_PRIORITY_NORMAL);
	if (ret >= 0)
		swap(keeper->connection, connection);
	return ret;
}

/* Nothing here waits: systemd accepts connections for a bus that is not running. */
static int reconnect(sd_event_source *source, uint64_t usec, void *userdata)
{
	struct bus_keeper *keeper = userdata;
	int ret = connect_to_bus(keeper);

	if (ret >= 0 && keeper->wants_name)
		ret = sd_bus_request_name_async(keeper->connection, NULL, BUS_NAME, 0,
						on_name_reply, keeper);
	return ret < 0 ? retry_later(keeper) : 0;
}

int bus_keeper_start(struct bus_keeper *keeper)
{
	int ret = sd_event_add_time(keeper->loop, &keeper->retry, CLOCK_MONOTONIC, UINT64_MAX,
				    RETRY_USEC / 10, reconnect, keeper);

	if (ret >= 0)
		ret = connect_to_bus(keeper);
	if (ret < 0)
		return log_error_errno(ret, "Cannot connect to the %s bus: %m",
				       keeper->user_bus ? "session" : "system");
	return 0;
}

int bus_keeper_take_name(struct bus_keeper *keeper)
{
	int ret;

	keeper->wants_name = true;
	if (keeper->disconnected)
		return retry_later(keeper);
	ret = sd_bus_request_name(keeper->connection, BUS_NAME, 0);
	keeper->has_name = ret >= 0;
	return ret < 0 ? log_name_error(ret) : 0;
}

void bus_keeper_stop(struct bus_keeper *keeper)
{
	keeper->retry = sd_event_source_disable_unref(keeper->retry);
	/* Flushing would first wait for a bus that has not answered yet. */
	if (!keeper->disconnected && keeper->connection)
		sd_bus_flush(keeper->connection);
	keeper->connection = sd_bus_close_unref(keeper->connection);
}
