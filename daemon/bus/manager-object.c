// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* org.gpulink1.Manager */
#include <gpulink/names.h>

#include "bus/private.h"
#include "judge/compare.h"
#include "judge/operations.h"
#include "model/coverage.h"
#include "output/changes.h"
#include "output/describe.h"
#include "store/tables.h"

#define EVENT "sssstta{sv}"

/* StoreId is signalled before the events of a new store, which the snapshot would follow. */
#define MANAGER_PROPERTIES(P)                                                              \
	P(bus, Health, string, EMITS, health_name(bus->node->health))                      \
	P(bus, Source, string, EMITS, bus->ops->source_name(bus->userdata))                \
	P(bus, Baseline, string, EMITS, node_baseline_name(bus->node))                     \
	P(bus, Storage, string, EMITS, store_state_name(bus->store))                       \
	P(bus, Profile, string, EMITS, bus->node->profile ? bus->node->profile->name : "") \
	P(bus, Fingerprint, string, EMITS, bus->node->fingerprint)                         \
	P(bus, WhyUnknown, string, EMITS, bus->node->why_unknown)                          \
	P(bus, Domains, domains, EMITS, bus->node)                                         \
	P(bus, StoreId, string, MANUAL, bus->node->record.store_id)                        \
	P(bus, FirstSequence, u64, SILENT, store_first_sequence(bus->store))               \
	P(bus, LastSequence, u64, SILENT, bus->node->record.last_sequence)

BUS_DEFINE_PROPERTIES(bus, MANAGER_PROPERTIES)

static int reply_with_list(sd_bus_message *call, const char *signature, const struct vec *items,
			   int (*append)(sd_bus_message *reply, const void *item))
{
	_cleanup_(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	_cleanup_(freep) char *element = format_string("(%s)", signature);
	int ret = sd_bus_message_new_method_return(call, &reply);
	const void *item;

	if (ret >= 0)
		ret = sd_bus_message_open_container(reply, 'a', element);
	vec_for_each(item, items) {
		if (ret >= 0)
			ret = sd_bus_message_open_container(reply, 'r', signature);
		if (ret >= 0)
			ret = append(reply, item);
		if (ret >= 0)
			ret = sd_bus_message_close_container(reply);
	}
	if (ret >= 0)
		ret = sd_bus_message_close_container(reply);
	return ret < 0 ? ret : sd_bus_send(NULL, reply, NULL);
}

static int append_event(sd_bus_message *reply, const void *event)
{
	return bus_append_event(reply, event);
}

static int append_device(sd_bus_message *reply, const void *item)
{
	const struct device *device = item;
	_cleanup_(freep) char *object = bus_object_path(&device_class, device->record.id);

	return sd_bus_message_append(reply, "sssso", device->record.id,
				     gl_kind_name(device->record.kind), device_state_name(device),
				     health_name(device->health), object);
}

static int append_link(sd_bus_message *reply, const void *item)
{
	const struct link *link = item;
	_cleanup_(freep) char *object = bus_object_path(&link_class, link->id);

	return sd_bus_message_append(reply, "ssssso", link->id,
				     gl_link_type_name(link->record.type),
				     gl_link_state_name(link->state),
				     link_health_name(link->health), link->peer_id, object);
}

static int append_path(sd_bus_message *reply, const void *item)
{
	const struct path *path = item;
	_cleanup_(freep) char *object = bus_object_path(&path_class, path->id);

	return sd_bus_message_append(reply, "ssuuo", path->id,
				     gl_link_type_name(path->current.type), path->current.weight,
				     path_baseline_weight(path), object);
}

static const struct node *node_of(void *bus)
{
	return ((struct bus *)bus)->node;
}

static int list_devices(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	return reply_with_list(call, "sssso", &node_of(bus)->devices, append_device);
}

static int list_links(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	_cleanup_(vec_release) struct vec links = {};

	link_class.list(node_of(bus), &links);
	return reply_with_list(call, "ssssso", &links, append_link);
}

static int list_paths(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	return reply_with_list(call, "ssuuo", &node_of(bus)->paths, append_path);
}

static int list_problems(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	return reply_with_list(call, EVENT, &node_of(bus)->problems, append_event);
}

static void reply_later(sd_bus_message *call, const char *signature, const struct vec *items,
			int (*append)(sd_bus_message *reply, const void *item))
{
	int ret = reply_with_list(call, signature, items, append);

	if (ret < 0)
		sd_bus_reply_method_errno(call, -ret, NULL);
	sd_bus_message_unref(call);
}

static int wait_for_store(sd_bus_message *call, int submitted, sd_bus_error *error)
{
	if (submitted < 0)
		return sd_bus_error_set(error, SD_BUS_ERROR_LIMITS_EXCEEDED,
					"Too many calls are waiting for the store; try again.");
	sd_bus_message_ref(call);
	return 1;
}

static void reply_with_events(const struct vec *events, void *call)
{
	reply_later(call, EVENT, events, append_event);
}

static int list_events(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	struct bus *bus = userdata;
	uint64_t after;
	uint32_t max;
	int ret = sd_bus_message_read(call, "tu", &after, &max);

	if (ret < 0)
		return ret;
	return wait_for_store(
		call, store_list_events(bus->store, after, max, reply_with_events, call), error);
}

static int append_history(sd_bus_message *reply, const void *item)
{
	const struct history_record *record = item;

	return sd_bus_message_append(reply, "sstt", record->link, record->name,
				     record->day * DAY_USEC, record->total);
}

static void reply_with_history(const struct vec *records, void *call)
{
	reply_later(call, "sstt", records, append_history);
}

static int list_history(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	struct bus *bus = userdata;
	const struct device *device;
	const struct link *link;
	char subject[SUBJECT_SIZE];
	int ret = bus_read_subject(call, bus->node, subject, error);

	if (ret < 0)
		return ret;
	link = node_find_link(bus->node, subject);
	device = link ? link->device : node_find_device(bus->node, subject);
	if (!device)
		return sd_bus_error_set(error, SD_BUS_ERROR_INVALID_ARGS,
					"Only devices and links have a history.");
	ret = store_list_history(bus->store, device, link ? link->record.name : "",
				 reply_with_history, call);
	return wait_for_store(call, ret, error);
}

static int append_silence(sd_bus_message *reply, const void *item)
{
	const struct silence_record *silence = item;

	return sd_bus_message_append(reply, "sts", silence->subject, silence->until_usec,
				     silence->reason);
}

static int list_silences(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	return reply_with_list(call, "sts", &node_of(bus)->silences, append_silence);
}

struct coverage_row {
	const char *device, *aspect;
	struct coverage coverage;
};

static int append_coverage(sd_bus_message *reply, const void *item)
{
	const struct coverage_row *row = item;

	return sd_bus_message_append(reply, "ssss", row->device, row->aspect, row->coverage.status,
				     row->coverage.detail);
}

static int list_coverage(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	const struct node *node = node_of(bus);
	_cleanup_(vec_free_items) struct vec rows = {};
	const struct device *device;

	vec_for_each(device, &node->devices) {
		for_each_aspect(aspect, device) {
			struct coverage_row *row = new0(struct coverage_row);

			*row = (struct coverage_row){ device->record.id, aspect_name(aspect),
						      coverage_of(node, device, aspect) };
			vec_append(&rows, row);
		}
	}
	for (unsigned int i = 0; i < CHANNELS; i++) {
		const struct channel *channel = &node->announcements.channels[i];
		struct coverage_row *row;

		if (!channel->status)
			continue;
		row = new0(struct coverage_row);
		*row = (struct coverage_row){ "", channel_name(i), { .status = channel->status } };
		gl_set_string(row->coverage.detail, channel->detail);
		vec_append(&rows, row);
	}
	return reply_with_list(call, "ssss", &rows, append_coverage);
}

static int export_profile(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	const struct node *node = node_of(bus);
	const char *refusal = operation_why_no_profile(node);
	_cleanup_(freep) char *profile = NULL;

	if (refusal)
		return sd_bus_error_set(error, SD_BUS_ERROR_FAILED, refusal);
	profile = operation_export_profile(node);
	return sd_bus_reply_method_return(call, "s", profile);
}

static int check_profile(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	_cleanup_(freep) char *shortfall = NULL;
	struct profile profile = {};
	int ret = bus_read_profile(call, &profile, error);

	if (ret < 0)
		return ret;
	if (!node_is_comparable(node_of(bus)))
		return sd_bus_reply_method_return(call, "ss", "unknown", "");
	shortfall = compare_with_profile(node_of(bus), &profile);
	return sd_bus_reply_method_return(call, "ss", shortfall ? "fail" : "pass", shortfall ?: "");
}

static int append_change(sd_bus_message *reply, const void *item)
{
	const struct change *change = item;

	if (change->now_name)
		return sd_bus_message_append(reply, "ssvv", change->subject, change->what, "s",
					     change->baseline_name, "s", change->now_name);
	return sd_bus_message_append(reply, "ssvv", change->subject, change->what, "t",
				     change->baseline, "t", change->now);
}

static int list_changes(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	_cleanup_(vec_free_items) struct vec changes = {};

	list_baseline_changes(node_of(bus), &changes);
	return reply_with_list(call, "ssvv", &changes, append_change);
}

static int reply_with_description(sd_bus_message *call, const struct bus *bus, unsigned int omitted)
{
	_cleanup_(json_putp) json_object *description = describe_node_without(bus->node, omitted);

	json_add_string(description, "source", bus->ops->source_name(bus->userdata));
	json_add_string(description, "storage", store_state_name(bus->store));
	return sd_bus_reply_method_return(call, "s", json_text(description));
}

static int describe(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	return reply_with_description(call, bus, 0);
}

static int describe_without(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	int ret = sd_bus_message_enter_container(call, 'a', "s");
	unsigned int omitted = 0;
	const char *key;

	while (ret > 0 && (ret = sd_bus_message_read(call, "s", &key)) > 0) {
		if (gl_streq(key, "links"))
			omitted |= OMIT_LINKS;
		else if (gl_streq(key, "paths"))
			omitted |= OMIT_PATHS;
		else if (gl_streq(key, "announcements"))
			omitted |= OMIT_ANNOUNCEMENTS;
		else
			return sd_bus_error_set(
				error, SD_BUS_ERROR_INVALID_ARGS,
				"Only links, paths and announcements can be left out.");
	}
	return ret < 0 ? ret : reply_with_description(call, bus, omitted);
}

/* Methods that change anything check the caller's uid themselves, and accept no capability. */
#define OPEN SD_BUS_VTABLE_UNPRIVILEGED

static const sd_bus_vtable manager_vtable[] = {
	SD_BUS_VTABLE_START(0),
	MANAGER_PROPERTIES(BUS_PROPERTY)
	/* Methods */
	SD_BUS_METHOD_WITH_ARGS("ListDevices", SD_BUS_NO_ARGS, SD_BUS_RESULT("a(sssso)", devices),
				list_devices, OPEN),
	SD_BUS_METHOD_WITH_ARGS("ListLinks", SD_BUS_NO_ARGS, SD_BUS_RESULT("a(ssssso)", links),
				list_links, OPEN),
	SD_BUS_METHOD_WITH_ARGS("ListPaths", SD_BUS_NO_ARGS, SD_BUS_RESULT("a(ssuuo)", paths),
				list_paths, OPEN),
	SD_BUS_METHOD_WITH_ARGS("ListProblems", SD_BUS_NO_ARGS,
				SD_BUS_RESULT("a(" EVENT ")", problems), list_problems, OPEN),
	SD_BUS_METHOD_WITH_ARGS("ListEvents", SD_BUS_ARGS("t", after, "u", max),
				SD_BUS_RESULT("a(" EVENT ")", events), list_events, OPEN),
	SD_BUS_METHOD_WITH_ARGS("Describe", SD_BUS_NO_ARGS, SD_BUS_RESULT("s", json), describe,
				OPEN),
	SD_BUS_METHOD_WITH_ARGS("DescribeWithout", SD_BUS_ARGS("as", keys),
				SD_BUS_RESULT("s", json), describe_without, OPEN),
	SD_BUS_METHOD_WITH_ARGS("Place", SD_BUS_ARGS("u", count, "as", among),
				SD_BUS_RESULT("as", devices), bus_method_place, OPEN),
	SD_BUS_METHOD_WITH_ARGS("ListHistory", SD_BUS_ARGS("s", subject),
				SD_BUS_RESULT("a(sstt)", days), list_history, OPEN),
	SD_BUS_METHOD_WITH_ARGS("ListSilences", SD_BUS_NO_ARGS, SD_BUS_RESULT("a(sts)", silences),
				list_silences, OPEN),
	SD_BUS_METHOD_WITH_ARGS("ListCoverage", SD_BUS_NO_ARGS, SD_BUS_RESULT("a(ssss)", coverage),
				list_coverage, OPEN),
	SD_BUS_METHOD_WITH_ARGS("ExportProfile", SD_BUS_NO_ARGS, SD_BUS_RESULT("s", profile),
				export_profile, OPEN),
	SD_BUS_METHOD_WITH_ARGS("CheckProfile",
				SD_BUS_ARGS("au", devices, "au", gpus, "s", link_type, "s",
					    fingerprint, "a{su}", numbers, "a(stsu)", nics),
				SD_BUS_RESULT("s", result, "s", shortfall), check_profile, OPEN),
	SD_BUS_METHOD_WITH_ARGS("ListChanges", SD_BUS_NO_ARGS, SD_BUS_RESULT("a(ssvv)", changes),
				list_changes, OPEN),
	SD_BUS_METHOD_WITH_ARGS("Acknowledge", SD_BUS_ARGS("s", subject), SD_BUS_NO_RESULT,
				bus_method_acknowledge, OPEN),
	SD_BUS_METHOD_WITH_ARGS("AcceptBaseline", SD_BUS_ARGS("s", subject), SD_BUS_NO_RESULT,
				bus_method_accept_baseline, OPEN),
	SD_BUS_METHOD_WITH_ARGS("Silence", SD_BUS_ARGS("s", subject, "t", usec, "s", reason),
				SD_BUS_NO_RESULT, bus_method_silence, OPEN),
	SD_BUS_METHOD_WITH_ARGS("Reload", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, bus_method_reload,
				OPEN),
	SD_BUS_METHOD_WITH_ARGS("Release", SD_BUS_ARGS("t", usec), SD_BUS_NO_RESULT,
				bus_method_release, OPEN),
	SD_BUS_METHOD_WITH_ARGS("Resume", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, bus_method_resume,
				OPEN),
	SD_BUS_SIGNAL_WITH_ARGS("Event",
				SD_BUS_ARGS("s", kind, "s", subject, "s", severity, "s", message,
					    "t", sequence, "t", usec, "a{sv}", details),
				0),
	SD_BUS_VTABLE_END,
};

const struct object_class manager_class = {
	.interface = MANAGER_INTERFACE,
	.vtable = manager_vtable,
	.vtable_size = ARRAY_SIZE(manager_vtable),
	.snapshot = snapshot_bus,
};
