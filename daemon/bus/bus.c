// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The objects' registration, and their signals. */
#include "bus/bus.h"
#include "bus/keeper.h"
#include "base/json-util.h"
#include "base/log.h"

static const struct object_class *const classes[] = { &device_class, &link_class, &path_class };

/* What listeners were last told of one object. */
struct announced {
	char id[SUBJECT_SIZE];
	struct snapshot state;
};

struct exported_class {
	const struct object_class *class;
	const struct node *node;
	struct vec announced;
};

struct bus {
	struct bus_keeper keeper;
	struct manager *manager;
	struct exported_class exported[ARRAY_SIZE(classes)];
	struct snapshot manager_state; /* empty until the first announcement */
	struct snapshot scratch;
};

char *bus_object_path(const struct object_class *class, const char *id)
{
	char *path = NULL;

	sd_bus_path_encode(class->prefix, id, &path);
	return must(path);
}

static int find_object(sd_bus *connection, const char *path, const char *interface, void *userdata,
		       void **ret_object, sd_bus_error *error)
{
	const struct exported_class *exported = userdata;
	_cleanup_(freep) char *id = NULL;
	int ret = sd_bus_path_decode(path, exported->class->prefix, &id);

	if (ret <= 0)
		return ret;
	*ret_object = exported->class->find(exported->node, id);
	return *ret_object != NULL;
}

static int enumerate_objects(sd_bus *connection, const char *prefix, void *userdata,
			     char ***ret_paths, sd_bus_error *error)
{
	const struct exported_class *exported = userdata;
	const struct object_class *class = exported->class;
	struct vec paths = {};

	class->list(exported->node, &paths);
	for (unsigned int i = 0; i < paths.count; i++)
		paths.items[i] = bus_object_path(class, class->id(paths.items[i]));
	vec_append(&paths, NULL);
	*ret_paths = (char **)paths.items;
	return 1;
}

static int append_detail(sd_bus_message *message, const struct detail *detail)
{
	switch (detail->type) {
	case DETAIL_TEXT:
		return sd_bus_message_append(message, "{sv}", detail->key, "s", detail->text);
	case DETAIL_FLAG:
		return sd_bus_message_append(message, "{sv}", detail->key, "b",
					     (int)detail->number);
	case DETAIL_U32:
		return sd_bus_message_append(message, "{sv}", detail->key, "u",
					     (u32)detail->number);
	default:
		return sd_bus_message_append(message, "{sv}", detail->key, "t", detail->number);
	}
}

int bus_append_event(sd_bus_message *message, const struct event *event)
{
	int ret = sd_bus_message_append(message, "sssstt", event_kind_name(event), event->subject,
					severity_name(event->kind), event->message, event->sequence,
					event->usec);
	const struct detail *detail;

	if (ret >= 0)
		ret = sd_bus_message_open_container(message, 'a', "{sv}");
	vec_for_each(detail, &event->details)
		if (ret >= 0)
			ret = append_detail(message, detail);
	return ret < 0 ? ret : sd_bus_message_close_container(message);
}

void bus_announce_event(struct bus *bus, const struct event *event)
{
	_cleanup_(sd_bus_message_unrefp) sd_bus_message *signal = NULL;
	int ret = sd_bus_message_new_signal(bus->keeper.connection, &signal, BUS_ROOT,
					    MANAGER_INTERFACE, "Event");

	if (ret >= 0)
		ret = bus_append_event(signal, event);
	if (ret >= 0)
		ret = sd_bus_send(bus->keeper.connection, signal, NULL);
	if (ret < 0 && !bus->keeper.away)
		log_warning_errno(ret, "Cannot signal event %llu: %m", event->sequence);
}

sd_bus *bus_connection(const struct bus *bus)
{
	return bus->keeper.has_name && !bus->keeper.away ? bus->keeper.connection : NULL;
}

void bus_announce_store_id(struct bus *bus)
{
	sd_bus_emit_properties_changed(bus->keeper.connection, BUS_ROOT, MANAGER_INTERFACE,
				       "StoreId", NULL);
}

/* Signals the properties that differ from @announced, unless that is still empty. */
static void announce_state(struct bus *bus, const struct object_class *class, const void *object,
			   struct snapshot *announced)
{
	_cleanup_(vec_release) struct vec names = {};
	_cleanup_(freep) char *path = NULL;
	u64 changed;

	bus->scratch.len = 0;
	class->snap(object, &bus->scratch);
	changed = snapshot_differences(announced, &bus->scratch);
	if (changed || !announced->len)
		snapshot_copy(announced, &bus->scratch);
	if (!changed)
		return;

	for (const sd_bus_vtable *entry = class->vtable; changed; entry++) {
		if (entry->type != _SD_BUS_VTABLE_PROPERTY || !(entry->flags & BUS_EMITS))
			continue;
		if (changed & 1)
			vec_append(&names, (void *)entry->x.property.member);
		changed >>= 1;
	}
	vec_append(&names, NULL);
	path = class->id ? bus_object_path(class, class->id(object)) : NULL;
	sd_bus_emit_properties_changed_strv(bus->keeper.connection, path ?: BUS_ROOT,
					    class->interface, (char **)names.items);
}

/* Objects keep their order, so the next one is nearly always the first that is left. */
static struct announced *take_announced(struct vec *list, unsigned int *first, const char *id)
{
	for (unsigned int i = *first; i < list->count; i++) {
		struct announced *announced = list->items[i];

		if (announced && gl_streq(announced->id, id)) {
			list->items[i] = NULL;
			*first += i == *first;
			return announced;
		}
	}
	return NULL;
}

static void announced_free(struct announced *announced)
{
	if (announced)
		snapshot_release(&announced->state);
	free(announced);
}

static void announce_removal(struct bus *bus, const struct object_class *class,
			     struct announced *announced)
{
	_cleanup_(freep) char *path = bus_object_path(class, announced->id);

	sd_bus_emit_interfaces_removed(bus->keeper.connection, path, class->interface, NULL);
	announced_free(announced);
}

static void announce_class(struct bus *bus, struct exported_class *exported, bool first_time)
{
	const struct object_class *class = exported->class;
	struct vec objects = {}, before = exported->announced;
	unsigned int first = 0;
	const void *object;

	exported->announced = (struct vec){};
	class->list(exported->node, &objects);
	vec_for_each(object, &objects) {
		const char *id = class->id(object);
		struct announced *announced = take_announced(&before, &first, id);

		if (!announced) {
			_cleanup_(freep) char *path = bus_object_path(class, id);

			announced = new0(struct announced);
			gl_set_string(announced->id, id);
			if (!first_time)
				sd_bus_emit_object_added(bus->keeper.connection, path);
		}
		announce_state(bus, class, object, &announced->state);
		vec_append(&exported->announced, announced);
	}

	for (unsigned int i = 0; i < before.count; i++)
		if (before.items[i])
			announce_removal(bus, class, before.items[i]);
	vec_release(&before);
	vec_release(&objects);
}

void bus_announce_changes(struct bus *bus)
{
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		announce_class(bus, &bus->exported[i], !bus->manager_state.len);
	announce_state(bus, &manager_class, bus->manager, &bus->manager_state);
}

static int export_class(sd_bus *connection, struct exported_class *exported)
{
	const struct object_class *class = exported->class;
	int ret = sd_bus_add_fallback_vtable(connection, NULL, class->prefix, class->interface,
					     class->vtable, find_object, exported);

	if (ret < 0)
		return ret;
	return sd_bus_add_node_enumerator(connection, NULL, class->prefix, enumerate_objects,
					  exported);
}

/* Drivers and fabric managers stop in any order, and take links down with them. */
static int prepare_for_shutdown(sd_bus_message *message, void *userdata, sd_bus_error *error)
{
	struct bus *bus = userdata;
	int begins;

	/* The bus matches the sender of a broadcast only; anyone may send a signal to us alone. */
	if (!sd_bus_message_get_destination(message) &&
	    sd_bus_message_read(message, "b", &begins) > 0)
		bus->manager->node.shutting_down = begins;
	return 0;
}

static int export_objects(sd_bus *connection, void *userdata)
{
	struct bus *bus = userdata;
	int ret = sd_bus_add_object_vtable(connection, NULL, BUS_ROOT, MANAGER_INTERFACE,
					   manager_class.vtable, bus->manager);

	if (ret >= 0)
		ret = sd_bus_add_object_manager(connection, NULL, BUS_ROOT);
	for (size_t i = 0; i < ARRAY_SIZE(classes) && ret >= 0; i++) {
		bus->exported[i].class = classes[i];
		bus->exported[i].node = &bus->manager->node;
		ret = export_class(connection, &bus->exported[i]);
	}
	if (ret < 0)
		return ret;
	return sd_bus_match_signal_async(connection, NULL, "org.freedesktop.login1",
					 "/org/freedesktop/login1",
					 "org.freedesktop.login1.Manager", "PrepareForShutdown",
					 prepare_for_shutdown, NULL, bus);
}

int bus_new(struct manager *manager, struct bus **ret_bus)
{
	struct bus *bus = new0(struct bus);
	int ret;

	bus->manager = manager;
	bus->keeper = (struct bus_keeper){ .loop = manager->loop,
					   .user_bus = manager->node.config->user_bus,
					   .export_objects = export_objects,
					   .userdata = bus };
	ret = bus_keeper_start(&bus->keeper);
	if (ret < 0) {
		bus_free(bus);
		return ret;
	}
	*ret_bus = bus;
	return 0;
}

int bus_take_name(struct bus *bus)
{
	return bus_keeper_take_name(&bus->keeper);
}

void bus_free(struct bus *bus)
{
	struct announced *announced;

	if (!bus)
		return;
	bus_keeper_stop(&bus->keeper);
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		vec_for_each(announced, &bus->exported[i].announced)
			announced_free(announced);
		vec_release(&bus->exported[i].announced);
	}
	snapshot_release(&bus->manager_state);
	snapshot_release(&bus->scratch);
	free(bus);
}
