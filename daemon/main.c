// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* gpulinkd's command line. */
#include <getopt.h>
#include <malloc.h>
#include <unistd.h>

#include "base/log-thread.h"
#include "base/log.h"
#include "manager.h"
#include "base/privileges.h"
#include "source/bridges.h"

#define EXIT_USAGE 2
#define MMAP_THRESHOLD (128 * 1024)

enum {
	OPT_CONFIG = OVERRIDES,
	OPT_SYSROOT,
	OPT_USER,
	OPT_OPEN_BRIDGES,
	OPT_VERSION,
	OPT_HELP = 'h'
};

static const struct option options[] = {
	{ "source", required_argument, NULL, OVERRIDE_SOURCE },
	{ "interval", required_argument, NULL, OVERRIDE_INTERVAL },
	{ "state-dir", required_argument, NULL, OVERRIDE_STATE_DIR },
	{ "textfile", required_argument, NULL, OVERRIDE_TEXTFILE },
	{ "config", required_argument, NULL, OPT_CONFIG },
	{ "sysroot", required_argument, NULL, OPT_SYSROOT },
	{ "user", no_argument, NULL, OPT_USER },
	{ "open-bridges", no_argument, NULL, OPT_OPEN_BRIDGES },
	{ "version", no_argument, NULL, OPT_VERSION },
	{ "help", no_argument, NULL, OPT_HELP },
	{},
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
	     "  --open-bridges     Leave read access to the PCI bridges with systemd, and exit\n"
	     "  --version          Show the version\n"
	     "  -h, --help         Show this help");
}

static void parse_arguments(int argc, char **argv, struct command_line *arguments)
{
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) >= 0) {
		switch (option) {
		case 0 ... OVERRIDES - 1:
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
		case OPT_OPEN_BRIDGES:
			exit(bridges_store() < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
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

int main(int argc, char **argv)
{
	_cleanup_(config_release) struct config config = {};
	_cleanup_(freep) char *message = NULL;
	struct command_line arguments = {};

	/* The writer threads seldom allocate, and an arena each would only cost memory. */
	mallopt(M_ARENA_MAX, 1);
	/*
	 * glibc raises this threshold to the largest block freed so far, here the kernel's BTF,
	 * and then no longer gives the heap back. Setting it keeps it fixed.
	 */
	mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
	log_open();
	privileges_keep_from_children();
	parse_arguments(argc, argv, &arguments);

	message = config_load(&config, &arguments);
	if (message) {
		log_error("%s", message);
		return EXIT_USAGE;
	}
	if (!config.sysroot)
		bridges_acquire();
	log_thread_start();
	return manager_run(&config) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
