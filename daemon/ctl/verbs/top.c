// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Traffic and errors as they happen. */
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "ctl/verbs/verbs.h"

/* A sample's time moves a little from one answer to the next, as clocks are converted. */
#define JITTER_USEC (10 * USEC_PER_MSEC)
/* How long to wait for a second sample, if the interval is shorter than the daemon's */
#define FIRST_RATE_USEC (2 * USEC_PER_SEC)
#define BAR_WIDTH 10
#define HEADER_LINES 4

static const char *interval_text = "2s", *iterations_text;
static bool batch, once;
static struct vec types;

static const struct verb_option options[] = {
	{ "interval", 'd', "DURATION", "The time between updates (2s)", .value = &interval_text },
	{ "delay", 0, "DURATION", .value = &interval_text },
	{ "iterations", 'n', "N", "Stop after N updates; 0 is never (in a pipe: 1)",
	  .value = &iterations_text },
	{ "count", 0, "N", .value = &iterations_text },
	{ "once", '1', NULL, "The same as --iterations 1", .flag = &once },
	{ "batch", 'b', NULL, "Print each update in full, below the last", .flag = &batch },
	{ "type", 0, "TYPE,...", "Only links of these types", .list = &types },
	{},
};

static const char *const directions[] = { "transmit", "receive" };
static volatile sig_atomic_t stopping;

static bool may_carry_traffic(json_object *link)
{
	if (has_value(link, "health", "unused"))
		return false;
	return has_value(link, "health", "ok") || has_value(link, "state", "up") ||
	       has_value(link, "state", "sleep");
}

/* Rates go by the time of the daemon's samples, which may be slower than the updates. */
static void measure_traffic(json_object *row, json_object *last, json_object *link, u64 read_usec)
{
	u64 last_usec = number_of(last, "usec"), capacity = number_of(link, "bandwidth");
	bool is_new = read_usec > last_usec + JITTER_USEC;
	double busiest = -1;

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
		json_add_number(row, rate, may_carry_traffic(link) ? number_of(last, rate) : 0);
		busiest = max(busiest, (double)number_of(row, rate));
	}
	if (is_new)
		json_add_number(last, "usec", read_usec);
	if (capacity && busiest >= 0) {
		double share = busiest / (double)capacity;

		json_add(row, "share", json_object_new_double_s(share, text("%.4f", share)));
	}
}

static json_object *measure(const struct view *view, json_object *previous, json_object *link)
{
	json_object *last = object_at(previous, id_of(link));
	json_object *row = json_new();
	u64 errors;

	json_share_keys(row, link, KEYS("id", "type", "state", "health", "peer", "bandwidth"));
	measure_traffic(row, last, link,
			number_of(link, "sampled_usec") ?:
				number_of(view_device_of(view, id_of(link)), "sampled_usec"));
	if (sum_errors(link, &errors)) {
		if (!member(last, "errors"))
			json_add_number(last, "errors", errors);
		json_add_number(row, "errors", errors);
		json_add_number(row, "new_errors", errors - min(errors, number_of(last, "errors")));
	}
	return row;
}

static double share_of(json_object *row)
{
	return member(row, "share") ? json_object_get_double(member(row, "share")) : -1;
}

static bool comes_before(json_object *a, json_object *b)
{
	if (link_is_faulty(a) != link_is_faulty(b))
		return link_is_faulty(a);
	if (number_of(a, "new_errors") != number_of(b, "new_errors"))
		return number_of(a, "new_errors") > number_of(b, "new_errors");
	return share_of(a) > share_of(b);
}

static void add_scaled(struct table *table, enum style style, json_object *row, const char *key)
{
	table_add(table, style, member(row, key) ? text_scaled((double)number_of(row, key)) : "-");
}

static void add_row(struct table *table, json_object *row)
{
	double share = share_of(row);
	int filled = (int)(min(max(share, 0.0), 1.0) * BAR_WIDTH + 0.5);

	table_add(table, PLAIN, id_of(row));
	table_add(table, style_of(json_get_string(row, "health")), json_get_string(row, "health"));
	add_scaled(table, PLAIN, row, "transmit_bytes_per_second");
	add_scaled(table, PLAIN, row, "receive_bytes_per_second");
	add_scaled(table, PLAIN, row, "bandwidth");
	table_add(table, PLAIN, share < 0 ? "-" : text("%.0f%%", share * 100));
	table_add(table, PLAIN,
		  share < 0 ?
			  "" :
			  text("%.*s%.*s", filled, "##########", BAR_WIDTH - filled, ".........."));
	add_scaled(table, PLAIN, row, "errors");
	add_scaled(table, number_of(row, "new_errors") ? WARN : PLAIN, row, "new_errors");
}

static void print_frame(const struct view *view, const struct vec *rows, bool on_screen)
{
	_cleanup_(table_freep) struct table *table =
		table_of("LINK", "HEALTH", ">TX/s", ">RX/s", ">MAX/s", ">USE", "", ">ERR", ">NEW");
	const char *health = json_get_string(view->node, "health");
	unsigned int count = rows->count;
	struct winsize size;

	if (on_screen && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 &&
	    size.ws_row > HEADER_LINES + 1)
		count = min(count, size.ws_row - HEADER_LINES - 1U);
	if (on_screen)
		fputs("\033[H\033[J", stdout);
	if (!common.no_legend) {
		printf("%s  health ", moment_text(now_usec(CLOCK_REALTIME)));
		print_styled(style_of(health), health);
		printf("  %s%s%s\n", count < rows->count ? text("%u of ", count) : "",
		       text_count(rows->count, "link"), on_screen ? "  q quits" : "");
		print_styled(DIM, "Bytes a second, one way. NEW: errors since top began.");
		puts("\n");
	}
	for (unsigned int i = 0; i < count; i++)
		add_row(table, rows->items[i]);
	table_print(table, 0);
}

enum frame {
	FRAME_HIDDEN,
	FRAME_APPENDED,
	FRAME_ON_SCREEN
};

/* The link counts its traffic, but has not been sampled twice yet. */
static bool lacks_rate(json_object *link, json_object *row)
{
	return member(member(link, "counters"), "transmit_bytes") &&
	       has_value(link, "health", "ok") && !member(row, "transmit_bytes_per_second");
}

/* Returns an exit status, or -EAGAIN if it @may_wait and there is no rate to print yet. */
static int update(char **names, json_object *previous, enum frame frame, bool may_wait)
{
	bool early = false;
	_cleanup_(json_putp) json_object *object = json_new();
	_cleanup_(vec_release) struct vec links = {}, rows = {};
	_cleanup_(view_release) struct view view = {};
	json_object *list, *link;
	int status;

	if (!view_load(&view))
		return stopping ? EXIT_SUCCESS : client_fail();
	status = select_links(&view, names, &types, &links);
	if (status)
		return status;
	json_add_number(object, "usec", now_usec(CLOCK_REALTIME));
	json_share(object, "health", member(view.node, "health"));
	list = json_add_array(object, "links");
	vec_for_each(link, &links) {
		unsigned int at = rows.count;
		json_object *row;

		if (!names[0] && !link_is_relevant(&view, link))
			continue;
		row = json_append(list, measure(&view, previous, link));
		early |= lacks_rate(link, row);
		while (at && comes_before(row, rows.items[at - 1]))
			at--;
		vec_insert(&rows, at, row);
	}
	if (may_wait && early)
		return -EAGAIN;
	if (frame != FRAME_HIDDEN && common.json)
		print_json_line(object);
	else if (frame != FRAME_HIDDEN)
		print_frame(&view, &rows, frame == FRAME_ON_SCREEN);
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
