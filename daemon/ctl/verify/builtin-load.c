// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gives gpulink-load the plan, and collects what it reports. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <gpulink/names.h>

#include "ctl/format/output.h"
#include "ctl/verify/load.h"
#include "ctl/verify/progress.h"

#define PROGRAM "gpulink-load"
#define MAX_LINE 4096
/* A driver that has let its GPUs sleep takes seconds to start each. */
#define START_SILENCE_USEC (2 * MINUTE_USEC)
/* Longer than the program waits for a copy, so that it can name the one that hangs. */
#define ROUND_SILENCE_USEC MINUTE_USEC
/* Besides copying, a round fills and checks its buffers. */
#define ROUND_OVERHEAD_USEC (10 * USEC_PER_SEC)
#define BAR_WIDTH 20

struct builtin {
	json_object *plan, *load;
	u64 round_usec, heard_usec;
	json_object *round; /* NULL before the first */
	size_t round_index;
	size_t earlier_copies; /* those of the rounds before it */
	sd_event_source *output;
	char line[MAX_LINE];
	size_t length;
};

static size_t count_rounds(const struct builtin *builtin)
{
	return length_of(member(builtin->plan, "rounds"));
}

static void take_error(struct builtin *builtin, const char *message)
{
	bool hung = json_find(member(builtin->load, "copies"), "outcome", "hung");

	load_set_outcome(builtin->load,
			 !builtin->round ? "not-run" :
			 hung		 ? "hung" :
					   "failed",
			 message);
}

static void take_line(struct builtin *builtin, char *line)
{
	_cleanup_(json_putp) json_object *object = NULL;
	json_object *load = builtin->load;

	/* The bus takes only UTF-8, and a message may quote a vendor's library. */
	gl_make_printable(line);
	object = json_tokener_parse(line);
	if (member(object, "error")) {
		take_error(builtin, json_get_string(object, "error"));
	} else if (member(object, "round") && number_of(object, "round") < count_rounds(builtin)) {
		builtin->round_index = number_of(object, "round");
		builtin->round = json_object_array_get_idx(member(builtin->plan, "rounds"),
							   builtin->round_index);
		builtin->earlier_copies = length_of(member(load, "copies"));
	} else if (member(object, "from")) {
		json_append(member(load, "copies"), json_object_get(object));
	} else if (member(object, "gpu")) {
		json_append(member(load, "gpus"), json_object_get(object));
	} else if (member(object, "runtime")) {
		json_append(member(load, "runtimes"), json_object_get(object));
	} else {
		/* A library's own logging, which is no sign of progress */
		progress_clear();
		fprintf(stderr, "%s\n", line);
		return;
	}
	builtin->heard_usec = now_usec(CLOCK_MONOTONIC);
}

static int on_output(sd_event_source *source, int fd, uint32_t revents, void *userdata)
{
	struct builtin *builtin = userdata;
	char buffer[MAX_LINE];
	ssize_t size = read(fd, buffer, sizeof(buffer));

	for (ssize_t i = 0; i < size; i++) {
		if (buffer[i] == '\n') {
			builtin->line[builtin->length] = '\0';
			builtin->length = 0;
			take_line(builtin, builtin->line);
		} else if (builtin->length < sizeof(builtin->line) - 1) {
			builtin->line[builtin->length++] = buffer[i];
		}
	}
	return size > 0 ? 0 : sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

/* Returns the end of the pipe that the program is to write to. */
static int open_output(struct builtin *builtin, sd_event *event)
{
	int ends[2], ret;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	ret = sd_event_add_io(event, &builtin->output, ends[0], EPOLLIN, on_output, builtin);
	if (ret < 0) {
		close(ends[0]);
		close(ends[1]);
		return ret;
	}
	sd_event_source_set_io_fd_own(builtin->output, true);
	/* So that its last lines are read before its end is noticed */
	sd_event_source_set_priority(builtin->output, SD_EVENT_PRIORITY_NORMAL - 1);
	return ends[1];
}

/* A file, since a large plan would fill a pipe. */
static int open_input(json_object *plan)
{
	int fd = memfd_create("plan", MFD_CLOEXEC), ret;

	if (fd < 0)
		return -errno;
	if (dprintf(fd, "%s\n", json_text(plan)) >= 0 && lseek(fd, 0, SEEK_SET) == 0)
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}

/* Detached, because a load that Ctrl-Z had suspended would take its copies for slow or hung. */
static void start(struct builtin *builtin, sd_event *event, struct runner *runner)
{
	char *argv[] = { text_keep(find_resource(PROGRAM, "../libexec/gpulink")), NULL };
	struct command command = { argv, open_input(builtin->plan), open_output(builtin, event),
				   .detached = true };

	if (command.input < 0 || command.output < 0)
		runner->end.start_error = -min(command.input, command.output);
	else
		runner_start(runner, event, &command);
	if (command.input >= 0)
		close(command.input);
	if (command.output >= 0)
		close(command.output);
}

static void show_progress(const struct builtin *builtin)
{
	size_t rounds = count_rounds(builtin), done;

	if (!builtin->round || !rounds) {
		progress_show(text("Preparing the GPUs: %zu of %zu",
				   length_of(member(builtin->load, "gpus")),
				   length_of(member(builtin->plan, "gpus"))));
		return;
	}
	done = builtin->round_index * BAR_WIDTH / rounds;
	progress_show(text("Copying [%-*.*s] round %zu of %zu", BAR_WIDTH, (int)done,
			   "####################", builtin->round_index + 1, rounds));
}

static bool is_reported(const struct builtin *builtin, json_object *copy)
{
	json_object *copies = member(builtin->load, "copies");

	for (size_t i = builtin->earlier_copies; i < length_of(copies); i++) {
		json_object *other = json_object_array_get_idx(copies, i);

		if (has_value(other, "from", json_get_string(copy, "from")) &&
		    has_value(other, "to", json_get_string(copy, "to")))
			return true;
	}
	return false;
}

/* One copy that hangs can hold up the report of the others, so only a lone one is blamed. */
static void take_hang(struct builtin *builtin, const char *what)
{
	_cleanup_(vec_release) struct vec outstanding = {};
	const char *names = "";
	json_object *copy;

	json_for_each(copy, builtin->round) {
		if (is_reported(builtin, copy))
			continue;
		vec_append(&outstanding, copy);
		names = text_join(names, ", ",
				  text("%s to %s", json_get_string(copy, "from"),
				       json_get_string(copy, "to")));
	}
	if (outstanding.count == 1) {
		copy = json_append(member(builtin->load, "copies"), json_new());
		json_share_keys(copy, outstanding.items[0], KEYS("from", "to"));
		json_add_string(copy, "outcome", "hung");
		json_add_string(copy, "message", what);
	}
	if (!builtin->round)
		what = text("%s while it prepared the GPUs", what);
	load_set_outcome(builtin->load, "hung", text_join(what, " while it copied ", names));
}

static u64 silence_allowed(const struct builtin *builtin)
{
	return builtin->round ? builtin->round_usec + ROUND_SILENCE_USEC : START_SILENCE_USEC;
}

json_object *run_builtin_load(struct loop *loop, json_object *plan, u64 duration_usec, bool force)
{
	struct builtin builtin = { plan, load_new(NULL), .heard_usec = now_usec(CLOCK_MONOTONIC) };
	size_t rounds = max(count_rounds(&builtin), (size_t)1);
	u64 limit_usec = START_SILENCE_USEC + duration_usec + rounds * ROUND_OVERHEAD_USEC +
			 ROUND_SILENCE_USEC;
	u64 deadline_usec = builtin.heard_usec + limit_usec;
	struct runner runner = {};

	builtin.round_usec = max(duration_usec / rounds, 1ULL);
	json_add_number(plan, "round_usec", builtin.round_usec);
	json_add_bool(plan, "force", force);
	start(&builtin, loop->event, &runner);
	while (runner.running && !loop->interruption && !member(builtin.load, "outcome")) {
		u64 silence_usec = silence_allowed(&builtin);

		show_progress(&builtin);
		if (!loop_step(loop, builtin.heard_usec + silence_usec))
			take_hang(&builtin,
				  text(PROGRAM " was silent for %s", duration_text(silence_usec)));
		else if (runner.running && now_usec(CLOCK_MONOTONIC) > deadline_usec)
			load_set_outcome(
				builtin.load, "hung",
				text(PROGRAM " had not ended after %s", duration_text(limit_usec)));
	}
	/* What it says of copies while it is being stopped says nothing of the links. */
	sd_event_source_set_enabled(builtin.output, SD_EVENT_OFF);
	if (!runner.running && !builtin.round && !loop->interruption && runner_failure(&runner))
		take_error(&builtin, text(PROGRAM " %s", runner_failure(&runner)));
	load_finish(builtin.load, loop, &runner, PROGRAM);
	sd_event_source_unref(builtin.output);
	return builtin.load;
}
