// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gpulink/names.h>

#include "history/parts.h"

/* Some counters are read only every 10 s, so the errors of a training may show that much later. */
#define SETTLING_NS (12 * NSEC_PER_SEC)

/* Decades, and far from an overflow. */
#define MAX_UNREAD_MS (1ULL << 40)

/* What a part has done in the open frame, besides growing. */
struct activity {
	s64 seen_ns, down_ns, degraded_ns, busy_ns;
	u32 width, speed;
	u64 saturated[GL_COUNTER_WORDS];
};

/* Counters that the last report lacked. When they return, they have grown since they were read. */
struct lapse {
	u64 counters[GL_COUNTER_WORDS];
	u64 frame;   /* in which they were last read */
	s64 read_ns; /* negative if that was before the boot */
};

struct part {
	struct part_record record;
	bool record_changed;
	u64 total[GL_COUNTERS];	   /* as of the last round */
	u64 recorded[GL_COUNTERS]; /* the totals that the readings so far add up to */

	bool seen, down, degraded, busy, unsettled;
	u64 read_frame; /* the last in which it was read */
	s64 unread_ns;	/* the time since then */
	s64 settled_ns;
	struct lapse lapse;
	struct activity activity;
};

/* A device, or its @link. */
struct subject {
	const struct device *device;
	const struct link *link;
};

static bool counts_errors(unsigned int counter)
{
	return gl_counter_class(counter) != GL_CLASS_TRAFFIC &&
	       gl_counter_class(counter) != GL_CLASS_DROPS;
}

static void take_growth(struct part *part, unsigned int counter, struct reading *reading)
{
	u64 total = part->total[counter], *recorded = &part->recorded[counter];

	if (total == *recorded || *recorded == GL_ABSENT)
		return;
	/* After a kill the store's total lags until the counter has been read. */
	if (total < *recorded && counter_set_has(part->lapse.counters, counter))
		return;
	reading_add(reading, counter, total > *recorded ? total - *recorded : 0);
	*recorded = total;
}

static void put_unless_empty(struct frame_writer *frame, const struct reading *reading)
{
	if (reading->count)
		frame_put(frame, reading);
}

static void put_unsettled(struct part *part, struct frame_writer *frame)
{
	struct reading reading = { .part = part->record.id, .unsettled = true };

	for_each_counter(counter, part)
		if (counts_errors(counter))
			take_growth(part, counter, &reading);
	put_unless_empty(frame, &reading);
}

/* Like the judge, this does not hold the counts of a boot or of a training against a link. */
static void put_late(struct part *part, const struct lapse *ended, struct frame_writer *frame)
{
	struct reading settled = { .part = part->record.id, .since_frame = ended->frame };
	struct reading unsettled = settled;
	bool booted = ended->read_ns < 0, trained = ended->read_ns < part->settled_ns;

	unsettled.unsettled = true;
	for_each_counter(counter, part)
		if (counter_set_has(ended->counters, counter))
			take_growth(part, counter,
				    booted || (trained && counts_errors(counter)) ? &unsettled :
										    &settled);
	if (!booted)
		reading_add(&settled, KEY_LATE_MS, part->unread_ns / NSEC_PER_MSEC);
	put_unless_empty(frame, &unsettled);
	put_unless_empty(frame, &settled);
}

/* Each part has one such reading in a frame, which is what says that it was there. */
static void put_plain(struct part *part, struct frame_writer *frame)
{
	const struct activity *activity = &part->activity;
	u64 seen_ms = activity->seen_ns / NSEC_PER_MSEC, all_ms = frame_ms(&frame->frame);
	struct reading reading = { .part = part->record.id,
				   .width = activity->width,
				   .speed = activity->speed };

	memcpy(reading.saturated, activity->saturated, sizeof(reading.saturated));
	for_each_counter(counter, part)
		take_growth(part, counter, &reading);
	/* The two clocks are rounded apart. */
	if (all_ms > seen_ms + 1)
		reading_add(&reading, KEY_UNSEEN_MS, all_ms - seen_ms);
	reading_add(&reading, KEY_DOWN_MS, activity->down_ns / NSEC_PER_MSEC);
	reading_add(&reading, KEY_DEGRADED_MS, activity->degraded_ns / NSEC_PER_MSEC);
	reading_add(&reading, KEY_BUSY_MS, activity->busy_ns / NSEC_PER_MSEC);
	frame_put(frame, &reading);
	part->activity = (struct activity){};
}

static bool is_part(const struct part *part, struct subject subject)
{
	return gl_streq(part->record.link, subject.link ? subject.link->record.name : "") &&
	       gl_streq(part->record.device, subject.device->record.id) &&
	       gl_streq(part->record.board, device_board(subject.device));
}

static void copy_totals(struct part *part, struct subject subject)
{
	memcpy(part->total,
	       subject.link ? subject.link->counters.total : subject.device->counters.total,
	       sizeof(part->total));
}

static bool is_beside_gpu(const struct node *node, const struct device *device)
{
	const struct device *gpu;

	return vec_find(gpu, &node->devices,
			gpu->record.kind == GPULINK_KIND_GPU &&
				devices_share_root_port(device, gpu));
}

static void describe_device(struct part_record *record, const struct node *node,
			    const struct device *device)
{
	gl_set_string(record->device, device->record.id);
	gl_set_string(record->board, device_board(device));
	if (device->record.kind == GPULINK_KIND_GPU)
		snprintf(record->name, sizeof(record->name), "GPU%u", device->gpu_index);
	else
		gl_set_string(record->name, device->name);
	record->kind = device->record.kind;
	record->vendor = device->record.vendor;
	record->product = device->record.product;
	record->beside_gpu = is_beside_gpu(node, device);
	record->expected = true;
}

static void describe_link(struct part_record *record, const struct link *link)
{
	gl_set_string(record->link, link->record.name);
	gl_set_string(record->peer_device,
		      link->far ? link->far->record.device : link->record.peer_device);
	gl_set_string(record->peer_link,
		      link->far ? link->far->record.name : link->record.peer_link);
	gl_set_string(record->link_layer, link->seen.link_layer);
	record->type = link->record.type;
	record->peer_kind = link->record.peer_kind;
	record->expected = link->record.expected;
	record->baseline_width = link->baseline.width;
	record->bandwidth = link->baseline.bandwidth;
}

/*
 * A counter's first total is its whole life so far, and no growth. But one that appears without
 * being in the report has just been counted from the kernel log.
 */
static void take_first_totals(struct parts *parts, struct part *part, bool was_seen)
{
	for_each_counter(counter, part) {
		bool is_new = was_seen && counter_set_has(part->lapse.counters, counter);

		if (part->recorded[counter] != GL_ABSENT)
			continue;
		part->recorded[counter] = is_new ? 0 : part->total[counter];
		parts->unsaved = true;
	}
}

static void update_record(struct part *part, struct part_record *record)
{
	record->id = part->record.id;
	for_each_counter(counter, part)
		record->provided[counter / 64] |= 1ULL << counter % 64;
	if (!record->link_layer[0])
		memcpy(record->link_layer, part->record.link_layer, sizeof(record->link_layer));
	part->record_changed |= memcmp(record, &part->record, sizeof(*record)) != 0;
	part->record = *record;
}

static void count_time(struct part *part, s64 passed_ns)
{
	part->unread_ns += part->seen ? 0 : passed_ns;
	part->activity.seen_ns += part->seen ? passed_ns : 0;
	part->activity.down_ns += part->down ? passed_ns : 0;
	part->activity.degraded_ns += part->degraded ? passed_ns : 0;
	part->activity.busy_ns += part->busy ? passed_ns : 0;
}

bool link_lacks_counter(const struct link *link, unsigned int counter)
{
	return link->seen.state == GPULINK_LINK_STATE_UP &&
	       link->seen.counters[counter] == GL_ABSENT &&
	       link->counters.raw[counter] != GL_ABSENT &&
	       link->counters.total[counter] != GL_ABSENT;
}

static void observe_link(struct part *part, const struct node *node, const struct link *link)
{
	unsigned int drops = GL_COUNTER(DOWN_EVENTS);
	struct activity *activity = &part->activity;

	/* A link whose traffic cannot be read would seem idle. */
	part->seen = link->reported &&
		     feed_is_being_read(node, &link->device->feeds[link->record.reader]) &&
		     !link_lacks_counter(link, GL_COUNTER(TRANSMIT_BYTES)) &&
		     !link_lacks_counter(link, GL_COUNTER(RECEIVE_BYTES));
	part->down = link->health == LINK_FAILED;
	part->degraded = link->below_baseline_since_ns && link->health == LINK_DEGRADED;
	if (gl_state_broken(link->state) || link->health == LINK_TRAINING)
		part->settled_ns = node->time.now_ns + SETTLING_NS;
	if (link->seen.last_down_ns && link->counters.total[drops] != GL_ABSENT)
		part->settled_ns =
			max(part->settled_ns, (s64)link->seen.last_down_ns + SETTLING_NS);
	if (!part->seen)
		return;
	for (unsigned int i = 0; i < GL_COUNTER_WORDS; i++)
		activity->saturated[i] |= link->seen.saturated[i];
	if (link->state == GPULINK_LINK_STATE_SLEEP || gl_state_broken(link->state))
		return;
	activity->width = lesser_known(activity->width, link->seen.width);
	activity->speed = lesser_known(activity->speed, link->seen.speed);
}

static void observe_device(struct part *part, const struct node *node, const struct device *device)
{
	const struct feed *feed = device_vendor_feed(device);

	part->seen = feed_is_being_read(node, feed);
	part->busy = part->seen && feed->report.busy_percent != GL_NO_INDEX &&
		     feed->report.busy_percent >= GL_BUSY_PERCENT;
}

static void follow_lapse(struct part *part, const u64 *reported, s64 now_ns,
			 struct frame_writer *frame)
{
	struct lapse *lapse = &part->lapse,
		     ended = { .frame = lapse->frame, .read_ns = lapse->read_ns };
	u64 missing[GL_COUNTER_WORDS] = {};
	bool begins = false, ends = part->unread_ns;

	for_each_counter(counter, part)
		if (reported[counter] == GL_ABSENT)
			missing[counter / 64] |= 1ULL << counter % 64;
	for (unsigned int i = 0; i < GL_COUNTER_WORDS; i++) {
		begins |= !!(missing[i] & ~lapse->counters[i]);
		ended.counters[i] = lapse->counters[i] & ~missing[i];
		ends |= !!ended.counters[i];
		lapse->counters[i] = missing[i];
	}
	if (ends && part->read_frame)
		put_late(part, &ended, frame);
	if (begins) {
		lapse->frame = part->read_frame;
		lapse->read_ns = now_ns;
	}
}

static void lapse_all(struct part *part, u64 frame, s64 read_ns)
{
	part->lapse = (struct lapse){ .frame = frame, .read_ns = read_ns };
	memset(part->lapse.counters, 0xff, sizeof(part->lapse.counters));
}

static void follow_part(struct parts *parts, struct part *part, const struct node *node,
			struct subject subject, struct frame_writer *frame)
{
	s64 restarted_ns = subject.device->record.restarted_ns, now_ns = node->time.now_ns;
	bool was_seen = part->seen;

	if (subject.link)
		observe_link(part, node, subject.link);
	else
		observe_device(part, node, subject.device);
	if (restarted_ns)
		part->settled_ns = max(part->settled_ns, restarted_ns + SETTLING_NS);

	/* What a new part's report lacks may have been growing since before any frame. */
	if (!was_seen)
		lapse_all(part, part->read_frame ?: 1,
			  part->read_frame ? now_ns - part->unread_ns : -1);
	if (part->seen) {
		follow_lapse(part,
			     subject.link ? subject.link->seen.counters :
					    device_vendor_feed(subject.device)->report.counters,
			     now_ns, frame);
		take_first_totals(parts, part, was_seen);
		part->read_frame = frame->frame.id;
		part->unread_ns = 0;
	}
	if (part->unsettled && now_ns >= part->settled_ns)
		put_unsettled(part, frame);
	part->unsettled = now_ns < part->settled_ns;
}

static struct part *part_new(u64 id)
{
	struct part *part = new0(struct part);

	part->record.id = id;
	gl_counters_clear(part->total);
	gl_counters_clear(part->recorded);
	return part;
}

/* Puts the subject's part at @index. It is nearly always there already. */
static struct part *place_part(struct parts *parts, unsigned int index, struct subject subject,
			       u64 *next_id)
{
	struct vec *list = &parts->list;
	unsigned int i = index;

	while (i < list->count && !is_part(list->items[i], subject))
		i++;
	if (i == list->count)
		vec_append(list, part_new((*next_id)++));
	swap(list->items[i], list->items[index]);
	return list->items[index];
}

static bool has_own_counters(const struct link *link)
{
	for_each_counter(counter, &link->counters)
		if (gl_counter_class(counter) != GL_CLASS_DROPS)
			return true;
	return false;
}

/* Each device below a shared uplink has a copy of it, and a switch's port may mirror a GPU's. */
static bool is_copy(const struct link *link)
{
	if (link_traits(link)->uplink)
		return link->owner != link;
	return device_traits(link->device)->passive && !has_own_counters(link);
}

void parts_retire(struct parts *parts, unsigned int kept)
{
	while (parts->list.count > kept) {
		struct part *part = parts->list.items[--parts->list.count];

		if (part->activity.seen_ns)
			vec_append(&parts->retired, part);
		else
			free(part);
	}
}

void parts_follow(struct parts *parts, const struct node *node, s64 passed_ns,
		  struct frame_writer *frame, u64 *next_id)
{
	const struct device *device;
	unsigned int count = 0;

	vec_for_each(device, &node->devices) {
		struct part_record of_device = {};

		if (device_is_outside_fabric(device) || device->excluded)
			continue;
		describe_device(&of_device, node, device);
		for (unsigned int i = 0; i <= device->links.count; i++) {
			struct subject subject = { device, i ? device->links.items[i - 1] : NULL };
			struct part_record record = of_device;
			struct part *part;

			if (subject.link && is_copy(subject.link))
				continue;
			if (subject.link)
				describe_link(&record, subject.link);
			part = place_part(parts, count++, subject, next_id);
			copy_totals(part, subject);
			update_record(part, &record);
			count_time(part, passed_ns);
			follow_part(parts, part, node, subject, frame);
		}
	}
	parts_retire(parts, count);
}

void parts_pause(struct parts *parts, s64 passed_ns)
{
	struct part *part;

	vec_for_each(part, &parts->list) {
		part->seen = false;
		part->unread_ns += passed_ns;
	}
}

static void read_list(const struct vec *list, struct frame_writer *frame, bool peek)
{
	struct part *part, copy;

	vec_for_each(part, list) {
		if (peek) {
			copy = *part;
			part = &copy;
		}
		if (part->unsettled)
			put_unsettled(part, frame);
		put_plain(part, frame);
	}
}

void parts_read(struct parts *parts, struct frame_writer *frame, bool peek)
{
	read_list(&parts->retired, frame, peek);
	read_list(&parts->list, frame, peek);
	if (!peek)
		vec_free_items(&parts->retired);
}

void parts_collect_records(struct parts *parts, bool all, struct history_batch *batch)
{
	struct part *part;

	vec_for_each(part, &parts->list) {
		if (all || part->record_changed)
			vec_append(&batch->parts, memcpy(new0(struct part_record), &part->record,
							 sizeof(part->record)));
		part->record_changed = false;
	}
}

void parts_collect_totals(struct parts *parts, u64 open_frame, struct history_batch *batch)
{
	struct frame_writer writer = {};
	struct part *part;

	vec_for_each(part, &parts->list) {
		struct reading reading = { .part = part->record.id };

		if (part->seen && open_frame)
			part->read_frame = open_frame;
		reading.since_frame = part->read_frame;
		for (unsigned int counter = 1; counter < GL_COUNTERS; counter++)
			reading_add(&reading, counter, part->recorded[counter] + 1);
		reading_add(&reading, KEY_LATE_MS, part->unread_ns / NSEC_PER_MSEC);
		frame_put(&writer, &reading);
	}
	frame_free(batch->totals);
	batch->totals = frame_copy(&writer.frame);
	free(writer.frame.data);
	parts->unsaved = false;
}

void parts_load(struct parts *parts, const struct history_batch *loaded)
{
	const struct part_record *record;
	const struct reading *reading;
	struct frame_reader reader;

	frame_reader_init(&reader, loaded->totals);
	while ((reading = frame_next(&reader))) {
		struct part *part;

		if (!vec_find(record, &loaded->parts, record->id == reading->part))
			continue;
		part = part_new(record->id);
		part->record = *record;
		part->read_frame = reading->since_frame;
		for (unsigned int i = 0; i < reading->count; i++) {
			if (reading->keys[i] < GL_COUNTERS)
				part->recorded[reading->keys[i]] = reading->values[i] - 1;
			else
				part->unread_ns =
					(s64)min(reading->values[i], MAX_UNREAD_MS) * NSEC_PER_MSEC;
		}
		vec_append(&parts->list, part);
	}
}

void parts_catch_up(struct parts *parts, const struct node *node, bool rebooted,
		    struct frame_writer *frame)
{
	struct part *part;

	vec_for_each(part, &parts->list) {
		struct subject subject = { .device = node_find_device(node, part->record.device) };

		if (subject.device && part->record.link[0])
			subject.link = device_find_link(subject.device, part->record.link);
		if (!subject.device || !is_part(part, subject))
			continue;
		copy_totals(part, subject);
		if (part->read_frame == frame->frame.id)
			part->activity.seen_ns = (s64)frame_ms(&frame->frame) * NSEC_PER_MSEC;
		/* After a reboot no reading will make up for a total that lags. */
		if (!rebooted)
			lapse_all(part, 0, 0);
		put_plain(part, frame);
	}
}

void parts_release(struct parts *parts)
{
	vec_free_items(&parts->list);
	vec_free_items(&parts->retired);
}
