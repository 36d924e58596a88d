// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The methods of org.gpulink1.Manager that verify the node. A trial belongs to one connection. */
#include "base/clock.h"
#include "base/log.h"
#include "bus/list.h"
#include "bus/private.h"
#include "history/freshness.h"
#include "model/verification.h"
#include "verify/trial.h"

/* For root, and again for all others together, so that they cannot crowd root out. */
#define MAX_TRIALS 8

/* An idle GPU without links is read only every 10 s. */
#define READING_TIMEOUT_NS (15 * NSEC_PER_SEC)
/* A round of reads begins a little after it is due. */
#define READING_SLACK_NS (100 * NSEC_PER_MSEC)
#define READING_POLL_USEC (20 * USEC_PER_MSEC)

struct verifier {
	struct bus *bus;
	sd_bus_track *track;
	bool is_root;
	struct vec gpus;     /* their ids */
	struct trial *trial; /* NULL until the first reading */
	json_object *load;   /* NULL until the caller asks for the second */

	/* While a reading is awaited */
	sd_bus_message *call;
	sd_event_source *poll;
	s64 asked_ns;
};

static void verifier_free(struct verifier *verifier)
{
	vec_remove(&verifier->bus->verifiers, verifier);
	sd_event_source_disable_unref(verifier->poll);
	sd_bus_message_unref(verifier->call);
	sd_bus_track_unref(verifier->track);
	json_object_put(verifier->load);
	trial_free(verifier->trial);
	vec_free_items(&verifier->gpus);
	free(verifier);
}

static int on_caller_gone(sd_bus_track *track, void *verifier)
{
	verifier_free(verifier);
	return 1;
}

static void reply(struct verifier *verifier, json_object *answer)
{
	sd_bus_message *call = verifier->call;

	verifier->call = NULL;
	bus_finish_call(call, sd_bus_reply_method_return(call, "s", json_text(answer)));
	json_object_put(answer);
}

static void finish(struct verifier *verifier)
{
	struct bus *bus = verifier->bus;
	json_object *record = trial_end(verifier->trial, bus->node, verifier->load,
					verifier->asked_ns, verifier->is_root);

	trial_free(verifier->trial);
	verifier->trial = NULL;
	if (json_object_get_boolean(json_object_object_get(record, "recorded"))) {
		log_info("A verification has ended: %s. %s", json_get_string(record, "result"),
			 json_get_string(record, "why"));
		bus->ops->apply(bus->userdata);
	}
	reply(verifier, record);
	verifier_free(verifier);
}

static int poll_for_reading(sd_event_source *source, uint64_t usec, void *userdata)
{
	struct verifier *verifier = userdata;
	struct bus *bus = verifier->bus;
	const struct node *node = bus->node;

	if (verifier->is_root || !find_unsampled(node, verifier->asked_ns))
		bus->ops->poll(bus->userdata);
	/* The node stays changed while the judge waits for a drop to be confirmed. */
	if (clock_ns(CLOCK_BOOTTIME) - verifier->asked_ns < READING_TIMEOUT_NS &&
	    (node->changed || find_unsampled(node, verifier->asked_ns))) {
		sd_event_source_set_time_relative(source, READING_POLL_USEC);
		return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
	}
	if (verifier->load) {
		finish(verifier);
		return 0;
	}
	verifier->trial = trial_begin(node, &verifier->gpus, verifier->asked_ns);
	reply(verifier, trial_plan(verifier->trial, node));
	return 0;
}

/* Only root may have the hardware read. Others wait for the regular samples. */
static int await_reading(struct verifier *verifier, sd_bus_message *call)
{
	struct bus *bus = verifier->bus;

	verifier->call = sd_bus_message_ref(call);
	verifier->asked_ns = clock_ns(CLOCK_BOOTTIME);
	if (verifier->is_root)
		bus->ops->recount(bus->userdata);
	else
		verifier->asked_ns += counters_period_ns(bus->node) + READING_SLACK_NS;
	sd_event_source_set_time_relative(verifier->poll, READING_POLL_USEC);
	sd_event_source_set_enabled(verifier->poll, SD_EVENT_ONESHOT);
	return 1;
}

static struct verifier *find_verifier(const struct bus *bus, sd_bus_message *call)
{
	struct verifier *verifier;

	return vec_find(verifier, &bus->verifiers,
			sd_bus_track_get_bus(verifier->track) == sd_bus_message_get_bus(call) &&
				sd_bus_track_count_sender(verifier->track, call) > 0);
}

static int refuse_to_begin(sd_bus_message *call, const struct bus *bus, const struct vec *gpus,
			   bool is_root, sd_bus_error *error)
{
	const struct verifier *other;
	const struct device *gpu;

	if (!bus->node->recognised)
		return sd_bus_error_set(error, SD_BUS_ERROR_FAILED,
					"Nothing has been seen of the node yet.");
	if ((gpu = vec_find(gpu, gpus, gpu->excluded)))
		return sd_bus_error_setf(error, SD_BUS_ERROR_INVALID_ARGS,
					 "%s is excluded, so its links are not watched.",
					 gpu->record.id);
	if (find_verifier(bus, call))
		return sd_bus_error_set(error, SD_BUS_ERROR_FAILED,
					"This connection has already begun a verification.");
	if (vec_count(other, &bus->verifiers, other->is_root == is_root) >= MAX_TRIALS)
		return sd_bus_error_set(error, SD_BUS_ERROR_LIMITS_EXCEEDED,
					"Too many verifications are running.");
	return 0;
}

int bus_method_begin_verification(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	_cleanup_(vec_release) struct vec gpus = {};
	bool is_root = bus_authorize(call, NULL) >= 0;
	struct bus *bus = userdata;
	struct verifier *verifier;
	const struct device *gpu;
	int ret = bus_read_gpus(call, bus->node, &gpus, error);

	if (ret >= 0)
		ret = refuse_to_begin(call, bus, &gpus, is_root, error);
	if (ret < 0)
		return ret;

	verifier = new0(struct verifier);
	*verifier = (struct verifier){ bus, .is_root = is_root };
	vec_append(&bus->verifiers, verifier);
	vec_for_each(gpu, &gpus)
		vec_append(&verifier->gpus, must(strdup(gpu->record.id)));
	ret = sd_bus_track_new(sd_bus_message_get_bus(call), &verifier->track, on_caller_gone,
			       verifier);
	if (ret >= 0)
		ret = sd_bus_track_add_sender(verifier->track, call);
	if (ret >= 0)
		ret = sd_event_add_time(bus->keeper.loop, &verifier->poll, CLOCK_MONOTONIC,
					UINT64_MAX, USEC_PER_MSEC, poll_for_reading, verifier);
	if (ret >= 0)
		return await_reading(verifier, call);
	verifier_free(verifier);
	return ret;
}

int bus_method_end_verification(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	struct verifier *verifier = find_verifier(bus, call);
	_cleanup_(json_putp) json_object *load = NULL;
	const char *text, *refusal;
	int ret = sd_bus_message_read(call, "s", &text);

	if (ret < 0)
		return ret;
	if (!verifier || verifier->call)
		return sd_bus_error_set(
			error, BUS_NAME ".Error.NoSuchVerification",
			"This connection has no verification to end. gpulinkd may have restarted.");
	if (strlen(text) > trial_load_limit(verifier->trial))
		return sd_bus_error_setf(error, SD_BUS_ERROR_LIMITS_EXCEEDED,
					 "The account of the load is longer than %zu bytes.",
					 trial_load_limit(verifier->trial));
	load = json_tokener_parse(text);
	refusal = trial_load_refusal(load);
	if (refusal)
		return sd_bus_error_set(error, SD_BUS_ERROR_INVALID_ARGS, refusal);
	verifier->load = json_object_get(load);
	return await_reading(verifier, call);
}

int bus_method_list_verifications(sd_bus_message *call, void *bus, sd_bus_error *error)
{
	const struct vec *verifications = &((struct bus *)bus)->node->verifications;
	struct list list = list_begin(call, "s");

	for (unsigned int i = verifications->count; i--;)
		list_add(&list, ((struct verification *)verifications->items[i])->text);
	return list_send(&list);
}

void bus_follow_verifications(struct bus *bus)
{
	struct verifier *verifier;

	vec_for_each(verifier, &bus->verifiers)
		if (verifier->trial)
			trial_follow(verifier->trial, bus->node);
}

void bus_drop_verifications(struct bus *bus)
{
	while (bus->verifiers.count)
		verifier_free(bus->verifiers.items[0]);
	vec_release(&bus->verifiers);
}
