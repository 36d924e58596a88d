// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Keeps the decoded kernel lines. A line is noted at once, since a reboot may follow. Its repeats
 * are counted, and noted at ever longer intervals.
 */
#include "base/clock.h"
#include "timeline/private.h"

/* Enough for all the links of a large node to fail at once. */
#define MAX_SERIES 512

#define FIRST_INTERVAL_NS (10 * NSEC_PER_SEC)
#define INTERVAL_FACTOR 4
#define MAX_INTERVAL_NS HOUR_NS

/* After so long a quiet, a fatal line is a new failure and no repeat. */
#define NEW_FAILURE_NS (5 * MINUTE_NS)

/* A line and its repeats. */
struct series {
	struct occurrence unnoted; /* its count is 0 if all are noted */
	char subject[SUBJECT_SIZE];
	s64 due_ns, interval_ns;
};

struct kernel_lines {
	unsigned int count;
	struct series series[MAX_SERIES];
};

static DEFINE_STATE(kernel_lines, node)

static enum meaning series_meaning(const struct series *series)
{
	return series->unnoted.decoded.diagnosis->meaning;
}

/* Lines that a working node may log for days have their own kind, and so their own limit. */
static const char *kind_of(enum meaning meaning)
{
	return meaning >= MEANS_CHANGED && meaning < MEANS_FATAL ? "kernel-minor" : "kernel";
}

static void note_series(const struct timeline *timeline, struct series *series)
{
	struct occurrence *unnoted = &series->unnoted;
	const struct announcement *decoded = &unnoted->decoded;
	const struct node *node = timeline->node;
	u64 last_usec = node_wall_usec(node, unnoted->last_ns);
	char times[GL_TEXT_SIZE] = "", address[GL_ID_SIZE];
	const char *about = series->subject[0] ? series->subject : address;
	char *dot;

	if (!unnoted->count)
		return;
	/* An address without a function ends in a dot. */
	gl_set_string(address, decoded->address);
	dot = strchr(address, '.');
	if (dot && !dot[1])
		*dot = '\0';
	if (unnoted->count > 1)
		snprintf(times, sizeof(times), " (%llu times)", unnoted->count);
	note_add(timeline->notes, node_wall_usec(node, unnoted->first_ns),
		 kind_of(series_meaning(series)), series->subject,
		 DETAILS(text_detail("line", decoded->cause),
			 text_detail("topic", decoded->topic->name),
			 text_detail("meaning", meaning_name(series_meaning(series))),
			 known_detail("address", address), NUMBER_DETAIL("count", unnoted->count),
			 NUMBER_DETAIL("last_usec", last_usec)),
		 "%s%s%s%s", about, about[0] ? ": " : "", decoded->cause, times)
		->until_usec = last_usec;
	json_add_number(timeline->facts, "log_position", node->announcements.log_position);

	unnoted->count = 0;
	series->due_ns = unnoted->last_ns + series->interval_ns;
	series->interval_ns = min(series->interval_ns * INTERVAL_FACTOR, MAX_INTERVAL_NS);
}

/* A driver says of each of its devices that it has started it, and one note tells of all. */
static bool continues(const struct series *series, const struct announcement *decoded)
{
	const struct announcement *first = &series->unnoted.decoded;

	if (first->diagnosis == decoded->diagnosis && decoded->diagnosis->loaded)
		return first->topic == decoded->topic && first->code == decoded->code;
	return announcements_equal(first, decoded);
}

/* A full table gives up a series that has ended, or else a less severe one. May return NULL. */
static struct series *make_room(const struct timeline *timeline, enum meaning meaning)
{
	struct kernel_lines *lines = kernel_lines(timeline->node);
	struct series *victim = lines->series;

	if (lines->count < MAX_SERIES)
		return &lines->series[lines->count++];
	for (struct series *series = lines->series; series < lines->series + MAX_SERIES; series++) {
		if (!series->unnoted.count && series->due_ns <= timeline->node->time.now_ns)
			return series;
		if (series_meaning(series) < series_meaning(victim))
			victim = series;
	}
	if (meaning < MEANS_FATAL && meaning <= series_meaning(victim))
		return NULL;
	note_series(timeline, victim);
	return victim;
}

static struct series *get_series(const struct timeline *timeline,
				 const struct occurrence *occurrence)
{
	struct kernel_lines *lines = kernel_lines(timeline->node);
	struct series *series;

	for (series = lines->series; series < lines->series + lines->count; series++)
		if (continues(series, &occurrence->decoded))
			return series;
	series = make_room(timeline, occurrence->decoded.diagnosis->meaning);
	if (series)
		*series = (struct series){ .unnoted = { occurrence->decoded,
							.last_ns = occurrence->first_ns },
					   .due_ns = occurrence->first_ns,
					   .interval_ns = FIRST_INTERVAL_NS };
	return series;
}

static void add_to_series(const struct timeline *timeline, const struct occurrence *occurrence,
			  const char *subject)
{
	struct series *series = get_series(timeline, occurrence);
	struct occurrence *unnoted;
	s64 quiet_ns;

	if (!series)
		return;
	unnoted = &series->unnoted;
	quiet_ns = occurrence->first_ns - unnoted->last_ns;
	if (quiet_ns >=
	    (series_meaning(series) >= MEANS_FATAL ? NEW_FAILURE_NS : MAX_INTERVAL_NS)) {
		note_series(timeline, series);
		series->due_ns = occurrence->first_ns;
		series->interval_ns = FIRST_INTERVAL_NS;
	} else if (occurrence->first_ns >= series->due_ns && quiet_ns >= FIRST_INTERVAL_NS) {
		/* The log's backlog comes all at once, and its lines may be far apart. */
		note_series(timeline, series);
	}

	if (!unnoted->count) {
		*unnoted = *occurrence;
		gl_set_string(series->subject, subject);
		return;
	}
	unnoted->count += occurrence->count;
	unnoted->last_ns = max(unnoted->last_ns, occurrence->last_ns);
	if (!gl_streq(unnoted->decoded.address, occurrence->decoded.address))
		series->subject[0] = unnoted->decoded.address[0] = '\0';
}

/* A GPU that has never been seen, since it fell off the bus, is known only by its driver's lines.
 */
static bool is_of_interest(const struct announcement *decoded, const struct device *device)
{
	if (device)
		return !timeline_ignores(device);
	return !decoded->address[0] || decoded->topic->origin == FROM_GPU_DRIVER ||
	       decoded->topic->origin == FROM_SWITCH_DRIVER;
}

static void take_occurrence(const struct timeline *timeline, const struct occurrence *occurrence)
{
	struct target target = announcement_target(timeline->node, &occurrence->decoded);
	const struct diagnosis *diagnosis = occurrence->decoded.diagnosis;

	if (!is_of_interest(&occurrence->decoded, target.device))
		return;
	add_to_series(timeline, occurrence,
		      target.link   ? target.link->id :
		      target.device ? target.device->record.id :
				      "");
	if (target.device && diagnosis->meaning <= MEANS_RESET_DONE && !diagnosis->loaded &&
	    !diagnosis->in_place)
		timeline_take_reset(timeline, target.device,
				    timeline->node->time.now_ns - occurrence->last_ns,
				    diagnosis->meaning == MEANS_RESET_DONE);
}

/* The judge saves its place in the log later than the notes, so a restart reads some lines again.
 */
static void take_occurrences(const struct timeline *timeline)
{
	struct vec *unnoted = &timeline->node->announcements.unnoted;
	u64 position = facts_number(timeline->facts, "log_position");
	struct occurrence *occurrence;

	vec_for_each(occurrence, unnoted) {
		if (occurrence->sequence < position)
			continue;
		occurrence->count = min(occurrence->count - 1, occurrence->sequence - position) + 1;
		take_occurrence(timeline, occurrence);
	}
	vec_free_items(unnoted);
}

void timeline_follow_kernel(const struct timeline *timeline)
{
	struct kernel_lines *lines = kernel_lines(timeline->node);
	s64 now_ns = timeline->node->time.now_ns;
	unsigned int kept = 0;

	take_occurrences(timeline);
	for (unsigned int i = 0; i < lines->count; i++) {
		struct series *series = &lines->series[i];

		if (now_ns >= series->due_ns)
			note_series(timeline, series);
		if (!series->unnoted.count && now_ns - series->unnoted.last_ns >= MAX_INTERVAL_NS)
			continue;
		if (kept++ != i)
			lines->series[kept - 1] = *series;
	}
	lines->count = kept;
}

void timeline_flush_kernel(const struct timeline *timeline)
{
	struct kernel_lines *lines = kernel_lines(timeline->node);

	for (unsigned int i = 0; i < lines->count; i++)
		note_series(timeline, &lines->series[i]);
}
