// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <libudev.h>

#include "base/clock.h"
#include "base/log.h"
#include "model/fabric.h"
#include "model/reports.h"
#include "source/fabric-source.h"
#include "source/module-client.h"

struct source {
	struct node *node;
	void (*changed)(void *userdata);
	void *userdata;

	enum source_kind current;
	bool module_missing; /* and the configuration allows no fallback */
	struct module_client *module;
	struct probe_child *probe;
	struct vec fabrics; /* of struct fabric_source */

	struct udev_monitor *monitor;
	sd_event_source *monitor_source;
};

enum source_kind source_current(const struct source *source)
{
	return source->current;
}

static void begin_listing(void *userdata)
{
	struct source *source = userdata;

	node_begin_listing(source->node, GL_PORTABLE_READER_MASK);
}

static void end_listing(void *userdata)
{
	struct source *source = userdata;

	node_end_listing(source->node, GL_PORTABLE_READER_MASK);
}

void source_take_report(struct node *node, struct gl_report *report, bool deleted)
{
	node_set_clocks(node, clock_ns(CLOCK_BOOTTIME), clock_ns(CLOCK_REALTIME));
	if (deleted)
		node_drop_report(node, report->info.device, report->info.reader);
	else
		node_take_report(node, report);
}

static void take_report(void *userdata, struct gl_report *report, bool deleted)
{
	struct source *source = userdata;

	source_take_report(source->node, report, deleted);
}

static void notify_changed(void *userdata)
{
	struct source *source = userdata;
	struct fabric_source *fabric;

	vec_for_each(fabric, &source->fabrics)
		if (fabric->ops->reports_changed)
			fabric->ops->reports_changed(fabric);
	source->changed(source->userdata);
}

static const struct source_events probe_events = {
	.begin_listing = begin_listing,
	.end_listing = end_listing,
	.report = take_report,
	.idle = notify_changed,
};

static void add_fabric_arguments(void *userdata, struct vec *argv)
{
	struct fabric_source *fabric = userdata;

	if (fabric->ops->add_arguments)
		fabric->ops->add_arguments(fabric, argv);
}

static void begin_fabric_listing(void *userdata)
{
	struct fabric_source *fabric = userdata;

	if (fabric->ops->listed)
		node_begin_listing(fabric->node, fabric->ops->readers);
}

static void end_fabric_listing(void *userdata)
{
	struct fabric_source *fabric = userdata;

	if (!fabric->ops->listed)
		return;
	node_end_listing(fabric->node, fabric->ops->readers);
	fabric->ops->listed(fabric);
}

static void take_fabric_report(void *userdata, struct gl_report *report, bool deleted)
{
	struct fabric_source *fabric = userdata;

	/* The probe may also run the PCIe reader, which the module has itself. */
	if (BIT(report->info.reader) & fabric->ops->readers)
		module_client_mirror(fabric->owner->module, report, deleted);
	source_take_report(fabric->node, report, deleted);
}

void fabric_source_drop_report(struct fabric_source *source, struct gl_report *report)
{
	take_fabric_report(source, report, true);
}

static void notify_fabric_changed(void *fabric)
{
	notify_changed(((struct fabric_source *)fabric)->owner);
}

static void add_fabric(struct source *source, sd_event *loop, const struct fabric_source_ops *ops)
{
	static const struct source_events events = {
		.add_arguments = add_fabric_arguments,
		.begin_listing = begin_fabric_listing,
		.end_listing = end_fabric_listing,
		.report = take_fabric_report,
		.idle = notify_fabric_changed,
	};
	struct fabric_source *fabric = must(calloc(1, sizeof(*fabric) + ops->state_size));

	*fabric = (struct fabric_source){ ops, source, source->node, .state = fabric + 1 };
	fabric->probe = probe_child_new(loop, source->node->config, ops->readers, &events, fabric);
	vec_append(&source->fabrics, fabric);
}

static void poll_fabrics(struct source *source)
{
	struct fabric_source *fabric;

	vec_for_each(fabric, &source->fabrics) {
		probe_child_copy_error(fabric->probe, source->node);
		fabric->ops->poll(fabric);
	}
}

static void use_probe(struct source *source, const char *why)
{
	if (source->current == SOURCE_DIRECT)
		return;
	source->current = SOURCE_DIRECT;
	log_info("%s; reading the drivers directly.", why);
	probe_child_start(source->probe);
}

static void begin_module_listing(void *userdata)
{
	if (source_current(userdata) == SOURCE_KERNEL)
		begin_listing(userdata);
}

static void end_module_listing(void *userdata)
{
	if (source_current(userdata) == SOURCE_KERNEL)
		end_listing(userdata);
}

static bool is_denied(const struct gl_report *report)
{
	for (unsigned int i = 0; i < report->n_gaps; i++)
		if (report->gaps[i].cause == GPULINK_GAP_CAUSE_DENIED)
			return true;
	return false;
}

static void take_module_report(void *userdata, struct gl_report *report, bool deleted)
{
	struct source *source = userdata;

	if (source->current != SOURCE_KERNEL ||
	    !(BIT(min(report->info.reader, 31U)) & GL_PORTABLE_READER_MASK))
		return;
	if (source->node->config->source == SOURCE_AUTO && is_denied(report))
		use_probe(source, "The module's reads are denied");
	else
		take_report(source, report, deleted);
}

static void follow_module(void *userdata, bool present)
{
	struct source *source = userdata;

	source->module_missing = !present && source->node->config->source == SOURCE_KERNEL;
	if (present) {
		log_info("Reading from the kernel module.");
		source->current = SOURCE_KERNEL;
		probe_child_stop(source->probe);
	} else if (source->node->config->source == SOURCE_AUTO) {
		use_probe(source, "The gpulink module is not loaded");
	} else {
		source->current = SOURCE_KERNEL;
		log_warning(
			"The gpulink module is not loaded, and the source is set to kernel. Nothing is seen until it is.");
	}
}

static const struct source_events module_events = {
	.begin_listing = begin_module_listing,
	.end_listing = end_module_listing,
	.report = take_module_report,
	.idle = notify_changed,
	.presence = follow_module,
};

/* Only probes need uevents: the module has its own bus notifier. */
static int take_uevent(sd_event_source *event_source, int fd, uint32_t revents, void *userdata)
{
	struct source *source = userdata;
	struct udev_device *device = udev_monitor_receive_device(source->monitor);
	const char *action = device ? udev_device_get_action(device) : NULL;
	const char *subsystem = device ? udev_device_get_subsystem(device) : NULL;
	bool rebound = action && (gl_streq(action, "bind") || gl_streq(action, "unbind"));
	struct fabric_source *fabric;

	if (!subsystem || gl_streq(subsystem, "pci"))
		probe_child_rescan(source->probe, rebound ? udev_device_get_sysname(device) : NULL);
	vec_for_each(fabric, &source->fabrics)
		if (fabric->ops->listed)
			probe_child_rescan(fabric->probe, NULL);
	udev_device_unref(device);
	return 0;
}

static int watch_udev(struct source *source, sd_event *loop)
{
	struct udev *udev = must(udev_new());
	const struct fabric_source *fabric;
	int ret;

	source->monitor = udev_monitor_new_from_netlink(udev, "udev");
	ret = source->monitor ? 0 : -errno;
	udev_unref(udev);

	if (ret >= 0)
		ret = udev_monitor_filter_add_match_subsystem_devtype(source->monitor, "pci", NULL);
	vec_for_each(fabric, &source->fabrics)
		for (const char *const *name = fabric->ops->subsystems; name && *name && ret >= 0;
		     name++)
			ret = udev_monitor_filter_add_match_subsystem_devtype(source->monitor,
									      *name, NULL);
	if (ret >= 0)
		ret = udev_monitor_enable_receiving(source->monitor);
	if (ret < 0)
		return ret;
	return sd_event_add_io(loop, &source->monitor_source, udev_monitor_get_fd(source->monitor),
			       EPOLLIN, take_uevent, source);
}

static int start(struct source *source, sd_event *loop)
{
	const struct config *config = source->node->config;
	int ret;

	ret = config->sysroot ? 0 : watch_udev(source, loop);
	if (ret < 0)
		log_warning_errno(ret,
				  "Cannot listen to udev, so new devices may be noticed late: %m");

	if (config->sysroot || config->source == SOURCE_DIRECT) {
		use_probe(source,
			  config->sysroot ? "Running on a sysroot" : "The source is set to direct");
		return 0;
	}

	ret = module_client_new(loop, config, &module_events, source, &source->module);
	if (ret < 0 && config->source == SOURCE_AUTO) {
		use_probe(source, "There is no way to the module");
		return 0;
	}
	return ret;
}

int source_new(sd_event *loop, struct node *node, void (*changed)(void *userdata), void *userdata,
	       struct source **ret_source)
{
	struct source *source = new0(struct source);
	const struct fabric_ops *fabric;
	int ret;

	*source = (struct source){ .node = node, .changed = changed, .userdata = userdata };
	source->probe =
		probe_child_new(loop, node->config, GL_PORTABLE_READER_MASK, &probe_events, source);
	for_each_fabric(fabric, source)
		add_fabric(source, loop, fabric->source);
	/* Start the fabrics' probes first, so that the node waits for their devices. */
	poll_fabrics(source);
	ret = start(source, loop);
	if (ret < 0) {
		source_free(source);
		return ret;
	}
	poll_fabrics(source);
	*ret_source = source;
	return 0;
}

void source_poll(struct source *source)
{
	if (source->current == SOURCE_KERNEL)
		module_client_poll(source->module);
	probe_child_copy_error(source->probe, source->node);
	if (source->module_missing)
		gl_set_string(source->node->source_errors[GPULINK_READER_PCIE],
			      "the module is not loaded, and the source is set to kernel");
	poll_fabrics(source);
}

void source_sample(struct source *source, const char *device)
{
	struct fabric_source *fabric;

	if (source->current == SOURCE_KERNEL)
		module_client_sample(source->module, device);
	else
		probe_child_sample(source->probe, device);
	vec_for_each(fabric, &source->fabrics)
		probe_child_sample(fabric->probe, device);
}

bool source_holds_drivers(const struct source *source)
{
	const struct fabric_source *fabric;

	vec_for_each(fabric, &source->fabrics)
		for (u32 reader = 1; reader <= GL_READER_MAX; reader++)
			if (fabric->ops->readers & BIT(reader) &&
			    reader_traits(reader)->holds_driver &&
			    probe_child_exists(fabric->probe))
				return true;
	return false;
}

void source_free(struct source *source)
{
	struct fabric_source *fabric;

	if (!source)
		return;
	vec_for_each(fabric, &source->fabrics)
		probe_child_free(fabric->probe);
	vec_free_items(&source->fabrics);
	module_client_free(source->module);
	probe_child_free(source->probe);
	sd_event_source_disable_unref(source->monitor_source);
	udev_monitor_unref(source->monitor);
	free(source);
}
