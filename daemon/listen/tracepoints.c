// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <bpf/bpf.h>
#include <tracepoints.skel.h>

#include <gpulink/names.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/privileges.h"
#include "listen/bpf/storm.h"
#include "listen/trace-programs.h"
#include "listen/tracepoints.h"

/* A program runs for microseconds, so after this long none still uses the previous window. */
#define MIN_WINDOW_NS (NSEC_PER_SEC / 2)
/* Limits a batch: the ring may fill as fast as it is read, and D-Bus must still be served. */
#define RECORDS_PER_BATCH 256
#define PCIE_SPEED_2_5GT 0x14

struct tracepoints {
	const struct tracepoint_events *events;
	void *userdata;

	struct trace_programs programs;
	struct ring_buffer *ring;
	sd_event_source *source;
	unsigned int taken;
	struct vec watched;
	s64 window_began_ns;
};

static void describe_link(struct trace_record *record)
{
	static const char *const speeds[] = { "2.5", "5", "8", "16", "32", "64" };
	unsigned int speed = record->link_speed - PCIE_SPEED_2_5GT;

	if (speed < ARRAY_SIZE(speeds) && record->link_width)
		snprintf(record->text, sizeof(record->text), "Link is now %s GT/s x%u",
			 speeds[speed], record->link_width);
	else
		gl_set_string(record->text, "Link has changed");
}

/* The program leaves the slot's name as the text. */
static void describe_hotplug(struct trace_record *record)
{
	static const char *const changes[] = {
		[TRACE_LINK_UP] = "Link Up",
		[TRACE_LINK_DOWN] = "Link Down",
		[TRACE_CARD_PRESENT] = "Card present",
		[TRACE_CARD_NOT_PRESENT] = "Card not present",
	};
	_cleanup_(freep) char *text = format_string(
		"Slot(%s): %s", record->text,
		record->code < ARRAY_SIZE(changes) ? changes[record->code] : "Changed");

	gl_set_string(record->text, text);
}

static void deliver(struct tracepoints *tracepoints, struct trace_record *record)
{
	if (record->kind == TRACE_PCIE_LINK)
		describe_link(record);
	else if (record->kind == TRACE_HOTPLUG)
		describe_hotplug(record);
	record->text[strcspn(record->text, "\n")] = '\0';
	gl_make_printable(record->text);
	tracepoints->events->record(tracepoints->userdata, record);
}

static int take_record(void *userdata, void *data, size_t size)
{
	struct trace_record record = *(const struct trace_record *)data;
	struct tracepoints *tracepoints = userdata;

	deliver(tracepoints, &record);
	return ++tracepoints->taken < RECORDS_PER_BATCH ? 0 : -EAGAIN;
}

static int take_records(sd_event_source *source, int fd, uint32_t revents, void *userdata)
{
	struct tracepoints *tracepoints = userdata;

	tracepoints->taken = 0;
	ring_buffer__consume(tracepoints->ring);
	tracepoints->events->idle(tracepoints->userdata);
	return 0;
}

/* Delivers and deletes the tallies of windows before @window. Returns how many it delivered. */
static unsigned int deliver_tallies(struct tracepoints *tracepoints, const struct bpf_map *map,
				    u32 window)
{
	struct storm_key key, next;
	int fd = bpf_map__fd(map);
	bool more = bpf_map_get_next_key(fd, NULL, &next) == 0;
	unsigned int delivered = 0;

	while (more) {
		struct storm_tally tally;

		/* Get the next key before deleting this one, or the iteration would restart. */
		key = next;
		more = bpf_map_get_next_key(fd, &key, &next) == 0;
		if (key.window == window || bpf_map_lookup_elem(fd, &key, &tally) < 0 ||
		    bpf_map_delete_elem(fd, &key) < 0 || !tally.held.count)
			continue;
		deliver(tracepoints, &tally.held);
		delivered++;
	}
	return delivered;
}

void tracepoints_sync(struct tracepoints *tracepoints, bool released)
{
	struct tracepoints_bpf *skeleton = tracepoints->programs.skeleton;
	unsigned int delivered;

	if (!skeleton)
		return;
	trace_programs_attach(&tracepoints->programs, released);
	if (clock_ns(CLOCK_MONOTONIC) - tracepoints->window_began_ns < MIN_WINDOW_NS)
		return;

	delivered = deliver_tallies(tracepoints, skeleton->maps.shapes, skeleton->bss->window);
	delivered += deliver_tallies(tracepoints, skeleton->maps.families, skeleton->bss->window);
	skeleton->bss->window++;
	tracepoints->window_began_ns = clock_ns(CLOCK_MONOTONIC);
	if (delivered)
		tracepoints->events->idle(tracepoints->userdata);
}

static bool has_address(const struct vec *addresses, const char *wanted)
{
	const char *address;

	return vec_find(address, addresses, gl_streq(address, wanted));
}

static void set_watched(struct tracepoints *tracepoints, const char *address, bool watched)
{
	int fd = bpf_map__fd(tracepoints->programs.skeleton->maps.watched);
	char key[TRACE_DEVICE_SIZE] = {};

	gl_set_string(key, address);
	if (!watched)
		bpf_map_delete_elem(fd, key);
	else if (bpf_map_update_elem(fd, key, &watched, BPF_ANY) < 0)
		log_warning_errno(-errno, "Cannot hear the tracepoints of %s: %m", address);
}

void tracepoints_watch(struct tracepoints *tracepoints, const struct vec *addresses)
{
	const char *address;

	if (!tracepoints->programs.skeleton || vec_strings_equal(&tracepoints->watched, addresses))
		return;
	vec_for_each(address, &tracepoints->watched)
		if (!has_address(addresses, address))
			set_watched(tracepoints, address, false);
	vec_free_items(&tracepoints->watched);

	vec_for_each(address, addresses) {
		set_watched(tracepoints, address, true);
		vec_append(&tracepoints->watched, format_string("%s", address));
	}
}

struct coverage tracepoints_coverage(const struct tracepoints *tracepoints, enum trace_kind kind)
{
	return trace_programs_coverage(&tracepoints->programs, kind);
}

u64 tracepoints_dropped(const struct tracepoints *tracepoints)
{
	const struct trace_programs *programs = &tracepoints->programs;

	if (!programs->skeleton)
		return 0;
	return programs->skeleton->bss->dropped + trace_programs_skipped(programs);
}

static int open_ring(struct tracepoints *tracepoints, sd_event *loop)
{
	int fd = bpf_map__fd(tracepoints->programs.skeleton->maps.records);

	tracepoints->ring = ring_buffer__new(fd, take_record, tracepoints, NULL);
	if (!tracepoints->ring)
		return -errno;
	return sd_event_add_io(loop, &tracepoints->source, fd, EPOLLIN, take_records, tracepoints);
}

static bool maps_can_be_read(void *userdata)
{
	const struct tracepoints_bpf *skeleton = userdata;
	char key[TRACE_DEVICE_SIZE];

	return !skeleton ||
	       bpf_map_get_next_key(bpf_map__fd(skeleton->maps.watched), NULL, key) == 0 ||
	       errno != EPERM;
}

struct tracepoints *tracepoints_new(sd_event *loop, const struct tracepoint_events *events,
				    void *userdata)
{
	struct tracepoints *tracepoints = new0(struct tracepoints);
	struct trace_programs *programs = &tracepoints->programs;
	int ret;

	tracepoints->events = events;
	tracepoints->userdata = userdata;
	trace_programs_load(programs);
	ret = programs->skeleton ? open_ring(tracepoints, loop) : 0;
	if (ret < 0)
		trace_programs_disable(programs, "unsupported", "cannot read the ring buffer: %s",
				       strerror(-ret));
	privileges_drop_bpf(maps_can_be_read, programs->skeleton);
	return tracepoints;
}

void tracepoints_free(struct tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	sd_event_source_disable_unref(tracepoints->source);
	ring_buffer__free(tracepoints->ring);
	trace_programs_release(&tracepoints->programs);
	vec_free_items(&tracepoints->watched);
	free(tracepoints);
}
