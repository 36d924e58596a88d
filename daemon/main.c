// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* gpulinkd's command line. */
#include <getopt.h>
#include <malloc.h>
#include <unistd.h>

#include "log.h"
#include "manager.h"

#define EXIT_USAGE 2

/* Options that override a setting of the configuration's [Daemon] section come first. */
static const char *const overridden_keys[] = { "Source", "Interval", "StateDirectory", "Textfile" };

enum {
	OPT_CONFIG = ARRAY_SIZE(overridden_keys),
	OPT_SYSROOT,
	OPT_USER,
	OPT_VERSION,
	OPT_HELP = 'h'
};

static const struct option options[] = {
	{ "source", required_argument, NULL, 0 },
	{ "interval", required_argument, NULL, 1 },
	{ "state-dir", required_argument, NULL, 2 },
	{ "textfile", required_argument, NULL, 3 },
	{ "config", required_argument, NULL, OPT_CONFIG },
	{ "sysroot", required_argument, NULL, OPT_SYSROOT },
	{ "user", no_argument, NULL, OPT_USER },
	{ "version", no_argument, NULL, OPT_VERSION },
	{ "help", no_argument, NULL, OPT_HELP },
	{},
};

struct arguments {
	const char *overrides[ARRAY_SIZE(overridden_keys)];
	const char *config_file;
	const char *sysroot;
	bool user_bus;
};

static void print_help(void)
{
	puts("Usage: gpulinkd [OPTION]...\n"
	     "Watch the links between GPUs, and report on D-Bus, in the journal and as metrics.\n"
	     "\n"
	     "  --config FILE      Read FILE instead of " DEFAULT_CONFIG_FILE "\n"
	     "  --source SOURCE    auto, kernel (the module) or direct (no module)\n"
	     "  --interval TIME    Time between samples (default 250ms)\n"
	     "  --state-dir DIR    Keep the baseline and the events in DIR\n"
	     "  --textfile FILE    Write metrics for node-exporter to FILE\n"
	     "  --user             Use the session bus\n"
	     "  --sysroot DIR      Read DIR/sys and DIR/proc instead of the running kernel\n"
	     "  --version          Show the version\n"
	     "  -h, --help         Show this help");
}

static void parse_arguments(int argc, char **argv, struct arguments *arguments)
{
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) >= 0) {
		switch (option) {
		case 0 ... OPT_CONFIG - 1:
			arguments->overrides[option] = optarg;
			break;
		case OPT_CONFIG:
			arguments->config_file = optarg;
			break;
		case OPT_SYSROOT:
			arguments->sysroot = optarg;
			break;
		case OPT_USER:
			arguments->user_bus = true;
			break;
		case OPT_VERSION:
			puts("gpulinkd " VERSION);
			exit(EXIT_SUCCESS);
		case OPT_HELP:
			print_help();
			exit(EXIT_SUCCESS);
		default:
			log_error("Try 'gpulinkd --help'.");
			exit(EXIT_USAGE);
		}
	}
	if (optind < argc) {
		log_error("Unexpected argument '%s'. Try 'gpulinkd --help'.", argv[optind]);
		exit(EXIT_USAGE);
	}
}

static char *check_sysroot(const struct config *config)
{
	_cleanup_(freep) char *sysfs = format_string("%s/sys/", config->sysroot);

	if (access(sysfs, X_OK) < 0)
		return format_string("--sysroot: %s: %s", sysfs, strerror(errno));
	if (config->source == SOURCE_KERNEL)
		return format_string(
			"--sysroot leaves the running kernel alone, so the source cannot be kernel");
	return NULL;
}

/* Returns NULL, or what is wrong. */
static char *make_config(const struct arguments *arguments, struct config *config)
{
	char *message;

	config_init(config);
	config->sysroot = arguments->sysroot;
	config->user_bus = arguments->user_bus;
	message = config_load(config, arguments->config_file);

	for (size_t i = 0; i < ARRAY_SIZE(overridden_keys) && !message; i++) {
		_cleanup_(freep) char *cause = NULL;

		if (arguments->overrides[i])
			cause = config_set(config, "Daemon", overridden_keys[i],
					   arguments->overrides[i]);
		if (cause)
			message = format_string("--%s: %s", options[i].name, cause);
	}
	return message || !config->sysroot ? message : check_sysroot(config);
}

int main(int argc, char **argv)
{
	_cleanup_(config_release) struct config config = {};
	_cleanup_(freep) char *message = NULL;
	struct arguments arguments = {};

	/* The writer threads seldom allocate, and an arena each would only cost memory. */
	mallopt(M_ARENA_MAX, 1);
	log_open();
	parse_arguments(argc, argv, &arguments);

	message = make_config(&arguments, &config);
	if (message) {
		log_error("%s", message);
		return EXIT_USAGE;
	}
	return manager_run(&config) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
