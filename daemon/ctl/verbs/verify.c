// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Proves the links under load. The daemon plans and judges; the load runs here, as the caller. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl/verbs/verbs.h"
#include "ctl/verify/print.h"
#include "ctl/verify/record-file.h"
#include "ctl/verify/session.h"

#define EXIT_FAILED 2
#define EXIT_INCOMPLETE 3

#define BUILTIN_DURATION_USEC (30 * USEC_PER_SEC)
#define COMMAND_DURATION_USEC (30 * MINUTE_USEC)
#define MAX_DURATION_USEC (7 * DAY_USEC)

static const char *duration, *output_file;
static struct vec names;
static bool force;

static const struct verb_option options[] = {
	{ "gpus", 0, "ID,...", "Only these GPUs, and the links that they use", .list = &names },
	{ "duration", 0, "DURATION",
	  "Copy for so long in all (30s); or the time after which COMMAND counts as hung (30min)",
	  .value = &duration },
	{ "force", 0, NULL, "Let the built-in load use GPUs that are in use", .flag = &force },
	{ "output", 'o', "FILE", "Also write the record to FILE, as JSON", .value = &output_file },
	{},
};

/* A list is split at commas and spaces, which a location such as "tray 1, module 2" has too. */
static unsigned int words_of_location(json_object *device, unsigned int first)
{
	char *rest = text("%s", json_get_string(device, "location")), *word;
	unsigned int next = first;

	while ((word = strsep(&rest, ", ")))
		if (word[0] && (next == names.count || strcasecmp(word, names.items[next++]) != 0))
			return 0;
	return next - first;
}

static const char *take_name(const struct view *view, unsigned int *index)
{
	const char *name = names.items[*index];
	unsigned int longest = 1;
	json_object *device;

	json_for_each(device, view->devices) {
		if (words_of_location(device, *index) > longest) {
			longest = words_of_location(device, *index);
			name = json_get_string(device, "location");
		}
	}
	*index += longest;
	return name;
}

static bool resolve_gpus(const struct view *view, struct vec *ids)
{
	for (unsigned int index = 0; index < names.count;) {
		const char *name = take_name(view, &index), *id;
		json_object *device = view_require(view, name);

		if (!device)
			return false;
		if (!is_gpu(device)) {
			fail("--gpus: '%s' is not a GPU.", name);
			return false;
		}
		if (!vec_find(id, ids, gl_streq(id, id_of(device))))
			vec_append(ids, (void *)id_of(device));
	}
	return true;
}

static bool is_standard_output(const char *path)
{
	struct stat file, output;

	return gl_streq(path, "-") ||
	       (!stat(path, &file) && !fstat(STDOUT_FILENO, &output) && !S_ISCHR(file.st_mode) &&
		file.st_dev == output.st_dev && file.st_ino == output.st_ino);
}

static int read_options(struct verification *verification)
{
	char **command = verification->command;

	verification->duration_usec = command ? COMMAND_DURATION_USEC : BUILTIN_DURATION_USEC;
	if (duration && duration_argument("--duration", duration, &verification->duration_usec))
		return EXIT_INCOMPLETE;
	if (verification->duration_usec > MAX_DURATION_USEC)
		return fail_usage("--duration is a week at most.");
	/* Its value may be a secret, and would be recorded as the program's name. */
	if (command && command[0][strcspn(command[0], "=/")] == '=')
		return fail_usage("To set a variable, put 'env' first in the command.");
	if (output_file && !output_file[0])
		return fail_usage("--output has an empty name.");
	if (output_file && is_standard_output(output_file)) {
		common.json = true;
		output_file = NULL;
	}
	return 0;
}

/* Otherwise a pipe of ours could take the number, and be handed to the load. */
static void open_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

static int run(char **operands)
{
	struct verification verification = { .command = command_words, .force = force };
	_cleanup_(record_file_release) struct record_file file = {};
	_cleanup_(json_putp) json_object *record = NULL;
	_cleanup_(view_release) struct view view = {};
	_cleanup_(vec_release) struct vec gpus = {};
	const char *advice = NULL;
	bool loaded, written;

	open_standard_descriptors();
	if (read_options(&verification) ||
	    (output_file && !record_file_prepare(&file, output_file)))
		return EXIT_INCOMPLETE;
	loaded = view_load_only(&view, names.count ? EVERYTHING : DEVICES);
	if (loaded && !resolve_gpus(&view, &gpus))
		return EXIT_INCOMPLETE;
	vec_append(&gpus, NULL);
	verification.gpus = (char **)gpus.items;
	verification.whole_node = !names.count;
	if (loaded) {
		record = verification_run(&verification);
	} else {
		record = verification_not_run(&verification, client_failure_text());
		advice = client_advice();
	}

	written = !output_file || record_file_write(&file, record);
	if (common.json)
		print_json(record);
	else
		print_record(&view, record);
	if (advice && !common.json)
		print_paragraph(0, PLAIN, advice);
	if (has_value(record, "result", "fail"))
		return EXIT_FAILED;
	return has_value(record, "result", "pass") && written ? EXIT_SUCCESS : EXIT_INCOMPLETE;
}

const struct verb verb_verify = {
	.name = "verify",
	.operands = "[-- COMMAND...]",
	.summary = "Prove the links under load",
	.notes =
		"The load is COMMAND, such as all_reduce_perf. Without one, a built-in load copies "
		"between all GPUs and the host, and checks the data. The built-in load has not run "
		"on hardware, only in simulation. The exit status is 0 for pass, 2 for fail, and 3 "
		"for incomplete. Only root's result is recorded.",
	.options = options,
	.takes_command = true,
	.usage_status = EXIT_INCOMPLETE,
	.run = run,
};
