// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Traffic and errors as they happen. */
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "ctl/sections/rows.h"
#include "ctl/verbs/verbs.h"

/* A sample's time moves a little from one answer to the next, as clocks are converted. */
#define JITTER_USEC (10 * USEC_PER_MSEC)
/* How long to wait for a second sample, if the interval is shorter than the daemon's */
#define FIRST_RATE_USEC (2 * USEC_PER_SEC)
#define BAR_WIDTH 10
#define CLEAR_SCREEN "\033[H\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

static const char *interval_text = "2s", *iterations_text;
static bool batch, once;
static struct list_options wanted = { .live = true };

static const struct verb_option options[] = {
	{ "interval", 'd', "DURATION", "The time between updates (2s)", .value = &interval_text },
	{ "delay", 0, "DURATION", .value = &interval_text },
	{ "iterations", 'n', "N", "Stop after N updates; 0 is never (in a pipe: 1)",
	  .value = &iterations_text },
	{ "count", 0, "N", .value = &iterations_text },
	{ "once", '1', NULL, "The same as --iterations 1", .flag = &once },
	{ "batch", 'b', NULL, "Print each update in full, below the last", .flag = &batch },
	{ "by", 0, "WHAT", "A row for each link, or for each device (the default on a big node)",
	  .value = &wanted.by },
	{ "grew", 0, NULL, "Only where errors, drops or congestion grew since top began",
	  .flag = &wanted.grew },
	{ "sort", 0, "KEY", "By id, health, traffic, use, errors, drops or congestion",
	  .value = &wanted.sort },
	{ "type", 0, "TYPE,...", "Only links of these types", .list = &wanted.types },
	{},
};

static const char *const directions[] = { "transmit", "receive" };
static volatile sig_atomic_t stopping;

/* Rates go by the time of the daemon's samples, which may be slower than the updates. */
static void measure_traffic(json_object *row, json_object *last, json_object *link, u64 read_usec)
{
	u64 last_usec = number_of(last, "usec");
	bool is_new = read_usec > last_usec + JITTER_USEC;

	for (size_t i = 0; i < ARRAY_SIZE(directions); i++) {
		const char *key = text("%s_bytes", directions[i]),
			   *rate = text("%s_per_second", key);
		u64 total = number_of(member(link, "counters"), key);

		if (!member(member(link, "counters"), key))
			continue;
		if (is_new && member(last, key))
			json_add_number(last, rate,
					(u64)((double)(total - min(total, number_of(last, key))) *
					      USEC_PER_SEC / (double)(read_usec - last_usec)));
		if (is_new)
			json_add_number(last, key, total);
		if (!member(last, rate) || has_value(link, "health", "unknown"))
			continue;
		json_add_number(row, rate, link_works(link) ? number_of(last, rate) : 0);
	}
	if (is_new)
		json_add_number(last, "usec", read_usec);
	row_add_share(row);
}

/* Step by step, since a counter may appear late, and another board brings its own totals. */
static void measure_growth(json_object *row, json_object *last, json_object *part)
{
	json_object *counters = member(part, "counters"), *before = member(last, "counters");
	json_object *growth = object_at(last, "growth");

	if (!json_object_is_type(counters, json_type_object))
		return;
	json_object_object_foreach(counters, name, value) {
		u64 total = json_object_get_uint64(value);

		if (!ends_with(name, "_bytes"))
			add_to_number(growth, name,
				      member(before, name) ?
					      total - min(total, number_of(before, name)) :
					      0);
	}
	json_share(last, "counters", counters);
	row_add_sums(row, true, part, growth);
}

struct measuring {
	json_object *previous; /* what is remembered of each part, by its id */
	bool early;	       /* a link counts its traffic, but has not been sampled twice yet */
};

static json_object *measure(const struct view *view, json_object *part, void *context)
{
	_cleanup_(json_putp) json_object *totals = plain_row(part, member(part, "counters"));
	struct measuring *measuring = context;
	json_object *last = object_at(measuring->previous, id_of(part));
	json_object *device = view_device_of(view, id_of(part)), *row = json_new();

	json_share_keys(row, part,
			KEYS("id", "type", "state", "health", "peer", "bandwidth", "saturated"));
	if (number_of(last, "replacements") != number_of(device, "replacements")) {
		for (const char *const *key = KEYS("counters", "transmit_bytes", "receive_bytes");
		     *key; key++)
			json_object_object_del(last, *key);
		json_add_number(last, "replacements", number_of(device, "replacements"));
	}
	measure_traffic(row, last, part,
			number_of(part, "sampled_usec") ?: number_of(device, "sampled_usec"));
	json_share(row, "errors", member(totals, "errors"));
	measure_growth(row, last, part);
	measuring->early |= member(totals, "transmit_bytes") && has_value(part, "health", "ok") &&
			    !member(row, "transmit_bytes_per_second");
	return row;
}

static void add_scaled(struct table *table, json_object *row, const char *key)
{
	table_add(table, PLAIN, member(row, key) ? text_scaled((double)number_of(row, key)) : "-");
}

static void add_traffic(struct table *table, json_object *row)
{
	double share = json_object_get_double(member(row, "share"));
	int filled = (int)(min(share, 1.0) * BAR_WIDTH + 0.5);
	const char *bar = text("%.*s%.*s", filled, "##########", BAR_WIDTH - filled, "..........");

	add_scaled(table, row, "transmit_bytes_per_second");
	add_scaled(table, row, "receive_bytes_per_second");
	add_scaled(table, row, "bandwidth");
	table_add(table, PLAIN, member(row, "share") ? text("%.0f%%", share * 100) : "-");
	table_add(table, PLAIN, member(row, "share") ? bar : "");
}

#define FIGURE_COLUMNS ">TX/s", ">RX/s", ">MAX/s", ">USE", "", ">ERR", ">NEW"

/* What follows NEW. Scripts get the same columns on every node. */
static const char *const *further_keys(const struct list *list)
{
	const char *const *congestion = congestion_keys(common.no_legend ? NULL : &list->rows);
	bool wanted_any = !common.no_legend || list->folded || wanted.grew;
	struct vec keys = {};
	json_object *row;

	if (wanted_any &&
	    (common.no_legend || vec_find(row, &list->rows, number_of(row, "new_drops"))))
		vec_append(&keys, "drops");
	while (wanted_any && *congestion)
		vec_append(&keys, (void *)*congestion++);
	vec_append(&keys, NULL);
	return text_keep(keys.items);
}

static void print_rows(const struct list *list, unsigned int count, const char *const *keys,
		       bool may_shrink)
{
	_cleanup_(table_freep) struct table *table =
		list->folded ? table_of(DEVICE_COLUMNS, FIGURE_COLUMNS) :
			       table_of("LINK", "HEALTH", FIGURE_COLUMNS);

	add_sum_columns(table, keys);
	for (unsigned int i = 0; i < count; i++) {
		json_object *row = list->rows.items[i];
		const char *health = json_get_string(row, "health");

		if (list->folded) {
			add_device_cells(table, row);
		} else {
			table_add(table, PLAIN, id_of(row));
			table_add(table, style_of(health), health);
		}
		add_traffic(table, row);
		add_scaled(table, row, "errors");
		add_sum_cells(table, row, KEYS("errors"));
		add_sum_cells(table, row, keys);
	}
	if (may_shrink)
		table_shrink(table, KEYS("", "MAX/s", "ERR", "RX/s", "TX/s", "ECN", "WAIT", "NAME",
					 "UP", "PAUSE", "RETX", "USE", "TMO", "DROPS", "NEW"));
	table_print(table, 0);
}

static const char *legend_text(const char *const *keys)
{
	const char *sums = "errors";

	for (; *keys; keys++)
		sums = text("%s, %s", sums, *keys);
	return text("Bytes/s, one way. NEW since top began: %s.", sums);
}

static const char *count_text(const struct list *list, unsigned int shown)
{
	bool only_links = !list->folded && list->links == list->rows.count;

	if (shown < list->rows.count)
		return text("%u of %s", shown,
			    text_count(list->rows.count, only_links ? "link" : "row"));
	return text_join(list_count_text(list, "link"), " ", wanted.grew ? "grew" : "");
}

static void print_title(const struct view *view, const char *count, bool on_screen)
{
	const char *health = json_get_string(view->node, "health");
	const char *moment = moment_text(now_usec(CLOCK_REALTIME));
	const char *keys = on_screen ? "  q quits" : "";

	if (text_width(text("%s  health %s  %s%s", moment, health, count, keys)) >
	    output_width(UNLIMITED_WIDTH))
		moment = keys = "";
	printf("%s ", text_join(moment, "  ", "health"));
	print_styled(style_of(health), health);
	printf("  %.*s%s\n",
	       (int)(output_width(UNLIMITED_WIDTH) - text_width(text("health %s  ", health))),
	       count, keys);
}

/* A note is shown only if that leaves the rows at least as many lines. */
static bool take_room(unsigned int *room, const char *note)
{
	unsigned int height = paragraph_height(note);

	if (!note[0] || height > *room / 2)
		return false;
	*room -= height;
	return true;
}

/* Links at fault are named if they may have no row on the screen. */
static const char *faulty_text(const struct view *view, struct list *list, unsigned int room)
{
	const char *names;

	if (!list->folded && !wanted.grew && !wanted.sort)
		return "";
	if (list->rows.count <= room / 2)
		list_forget_shown(list, list->rows.count);
	names = links_by_health(view, &list->faulty);
	if (paragraph_height(names) <= room / 4)
		return names;
	return list->faulty.count ? text("%s: 'gpulinkctl links --faulty'",
					 text_count(list->faulty.count, "faulty link")) :
				    "";
}

static void print_frame(const struct view *view, struct list *list, bool on_screen)
{
	/* The cursor keeps the last line, since a line break there would scroll. */
	unsigned int room = on_screen ? output_height() - 1 : UINT_MAX, count;
	const char *const *keys = further_keys(list);
	struct {
		enum style style;
		const char *text;
	} notes[] = {
		{ BAD, faulty_text(view, list, room) },
		{ WARN, list->saturated ? saturation_text(list) : "" },
		{ DIM, legend_text(keys) },
		{ PLAIN, " " },
	};
	bool overflows = on_screen && output_exceeds_terminal();
	bool titled = !common.no_legend && room, shown[ARRAY_SIZE(notes)] = {};

	if (!wanted.sort)
		sort_rows(&list->rows, NULL);
	if (titled) {
		room -= min(room, 2U); /* the title and the table's heading */
		for (size_t i = 0; i < ARRAY_SIZE(notes); i++)
			shown[i] = take_room(&room, notes[i].text);
	}
	count = min(list->rows.count, room);

	if (on_screen)
		printf("%s%s", overflows ? WRAP_OFF : "", CLEAR_SCREEN);
	if (titled)
		print_title(view, count_text(list, count), on_screen);
	for (size_t i = 0; i < ARRAY_SIZE(notes); i++)
		if (shown[i])
			print_paragraph(0, notes[i].style, notes[i].text);
	print_rows(list, count, keys, on_screen || !common.no_legend);
	if (overflows)
		fputs(WRAP_ON, stdout);
}

static void print_as_json(const struct view *view, const struct list *list)
{
	_cleanup_(json_putp) json_object *object = json_new();
	json_object *row;

	json_add_number(object, "usec", now_usec(CLOCK_REALTIME));
	json_share(object, "health", member(view->node, "health"));
	json_add_array(object, list->folded ? "devices" : "links");
	vec_for_each(row, &list->rows)
		json_append(list_at(object, is_link(row) ? "links" : "devices"),
			    json_object_get(row));
	print_json_line(object);
}

enum frame {
	FRAME_HIDDEN,
	FRAME_APPENDED,
	FRAME_ON_SCREEN
};

/* Returns an exit status, or -EAGAIN if it @may_wait and there is no rate to print yet. */
static int update(char **names, json_object *previous, enum frame frame, bool may_wait)
{
	struct measuring measuring = { .previous = previous };
	_cleanup_(view_release) struct view view = {};
	_cleanup_(list_release) struct list list = {};
	struct list_options choice = wanted;
	int status;

	if (!view_load(&view))
		return stopping ? EXIT_SUCCESS : client_fail();
	choice.unfolded = batch;
	choice.measure = measure;
	choice.context = &measuring;
	status = list_make(&list, &view, names, &choice);
	if (status)
		return status;
	if (may_wait && measuring.early)
		return -EAGAIN;
	if (frame != FRAME_HIDDEN && common.json)
		print_as_json(&view, &list);
	else if (frame != FRAME_HIDDEN)
		print_frame(&view, &list, frame == FRAME_ON_SCREEN);
	text_release();
	return fflush(stdout) ? EXIT_FAILURE : 0;
}

static void stop(int signal)
{
	stopping = true;
}

static void wait_until(u64 until_usec, bool for_keys)
{
	struct pollfd keyboard = { .fd = for_keys ? STDIN_FILENO : -1, .events = POLLIN };
	u64 left_usec;

	/* At least once, or no key would be read while frames take longer than the interval. */
	do {
		char key = 0;

		left_usec = until_usec - min(until_usec, now_usec(CLOCK_MONOTONIC));
		if (!stopping &&
		    poll(&keyboard, 1,
			 (int)min((left_usec + USEC_PER_MSEC - 1) / USEC_PER_MSEC, (u64)INT_MAX)) >
			    0 &&
		    (read(STDIN_FILENO, &key, 1) <= 0 || key == 'q' || key == 'Q'))
			stopping = true;
	} while (!stopping && left_usec);
}

static int watch(char **names, u64 interval_usec, u64 iterations, bool on_screen, bool for_keys)
{
	_cleanup_(json_putp) json_object *previous = json_new();
	u64 next_usec = now_usec(CLOCK_MONOTONIC);
	int status = update(names, previous, on_screen ? FRAME_ON_SCREEN : FRAME_HIDDEN, false);

	for (u64 done = 0; !status && (!iterations || done < iterations); done++) {
		next_usec = max(next_usec + interval_usec, now_usec(CLOCK_MONOTONIC));
		wait_until(next_usec, for_keys);
		if (stopping)
			break;
		if (done && !on_screen && !common.json)
			putchar('\n');
		for (;;) {
			bool may_wait = !done && !on_screen &&
					now_usec(CLOCK_MONOTONIC) < next_usec + FIRST_RATE_USEC;

			status = update(names, previous,
					on_screen ? FRAME_ON_SCREEN : FRAME_APPENDED, may_wait);
			if (status != -EAGAIN)
				break;
			usleep(FIRST_RATE_USEC / 10);
		}
	}
	return status;
}

static int run(char **operands)
{
	bool on_screen = isatty(STDOUT_FILENO) && !batch && !common.json &&
			 !gl_streq(getenv("TERM") ?: "", "dumb");
	u64 interval_usec = 0, iterations = once || !(isatty(STDOUT_FILENO) || batch);
	int status = duration_argument("--interval", interval_text, &interval_usec);
	struct termios saved, quiet;
	bool for_keys;

	if (!status && iterations_text)
		status = number_argument("--iterations", iterations_text, &iterations);
	status = status ?: list_check_options(&wanted);
	if (status)
		return status;

	on_screen &= iterations != 1;
	for_keys = on_screen && tcgetattr(STDIN_FILENO, &saved) == 0;
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = stop }, NULL);
	sigaction(SIGTERM, &(struct sigaction){ .sa_handler = stop }, NULL);
	if (for_keys) {
		quiet = saved;
		quiet.c_lflag &= ~(ICANON | ECHO);
		quiet.c_cc[VMIN] = 1;
		tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
	}
	status = watch(operands, interval_usec, iterations, on_screen, for_keys);
	if (for_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &saved);
	return status;
}

const struct verb verb_top = {
	.name = "top",
	.operands = "[ID]...",
	.summary = "Live traffic and errors of each link",
	.options = options,
	.max_operands = UINT_MAX,
	.run = run,
};
