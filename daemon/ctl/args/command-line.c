// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <getopt.h>

#include "ctl/args/command-line.h"

#define MAX_OPTIONS 128
#define FIRST_OPTION 256
#define HELP_COLUMN 27

char **program_arguments;

static const struct vec *verbs;
static bool help, version;

static const struct verb_option common_options[] = {
	{ "json", 'j', NULL, "Print JSON", .flag = &common.json },
	{ "user", 0, NULL, "Ask a gpulinkd on the session bus", .flag = &common.user },
	{ "timeout", 't', "DURATION",
	  "Wait so long for an answer (5s; check: 3s; explain: 20s; fleet: 2min)",
	  .value = &common.timeout },
	{ "color", 0, "WHEN", "auto, always or never", .value = &common.color },
	{ "no-legend", 0, NULL, "Leave out headings and legends", .flag = &common.no_legend },
	{ "no-pager", 0, NULL, "Accepted; there is never a pager", .flag = &common.no_pager },
	{ "version", 'V', NULL, "Show the version", .flag = &version },
	{ "help", 'h', NULL, "Show this help", .flag = &help },
	{},
};

static const struct verb *default_verb(void)
{
	return verbs->items[0];
}

static void print_entry(const char *term, const char *explanation)
{
	if (strlen(term) + 4 > HELP_COLUMN)
		printf("  %s\n%*s", term, HELP_COLUMN, "");
	else
		printf("  %-*s", HELP_COLUMN - 2, term);
	print_wrapped(HELP_COLUMN, HELP_COLUMN, output_width(DEFAULT_WIDTH), PLAIN, explanation);
}

static void print_options(const char *heading, const struct verb_option *option)
{
	if (option)
		print_heading(heading);
	for (; option && option->name; option++) {
		const char *letter = option->letter ? text("-%c,", option->letter) : "";

		if (option->help)
			print_entry(text_join(text("%3s --%s", letter, option->name), " ",
					      option->argument ?: ""),
				    option->help);
	}
}

static const char *synopsis(const struct verb *of)
{
	return text_join(of->name, " ", of->operands ?: "");
}

static int print_help(void)
{
	const struct verb *verb = current_verb;

	printf("Usage: gpulinkctl %s\n", verb ? synopsis(verb) : "[OPTION]... [VERB]");
	if (verb) {
		print_paragraph(0, PLAIN, text("%s.", verb->summary));
		if (verb->notes) {
			putchar('\n');
			print_paragraph(0, PLAIN, verb->notes);
		}
		print_options("Options:", verb->options);
	} else {
		puts("Show the links between this node's GPUs, their faults, and what those cost.");
		print_heading("Verbs:");
		vec_for_each(verb, verbs)
			print_entry(synopsis(verb), verb->summary);
	}
	print_options("Options of every verb:", common_options);
	puts("\nAn ID is a device (05:00.0, GPU0, NIC3, mlx5_3, a UUID, a serial), a link\n"
	     "(GPU0/xgmi5, mlx5_3:1, an interface) or a path (GPU0-GPU1).\n"
	     "See 'gpulinkctl VERB --help' and gpulinkctl(1).");
	return EXIT_SUCCESS;
}

static const struct verb *find_verb(const char *name)
{
	const struct verb *verb;

	vec_for_each(verb, verbs)
		if (gl_streq(verb->name, name) || (verb->alias && gl_streq(verb->alias, name)))
			return verb;
	return NULL;
}

/* The options that one pass over the command line knows. */
struct parser {
	const struct verb_option *known[MAX_OPTIONS];
	struct option longs[MAX_OPTIONS + 1];
	const char *letters;
	unsigned int count;
};

static void parser_add(struct parser *parser, const struct verb_option *option)
{
	for (; option && option->name && parser->count < MAX_OPTIONS; option++) {
		int has_arg = !option->argument		 ? no_argument :
			      option->argument[0] == '[' ? optional_argument :
							   required_argument;

		parser->longs[parser->count] = (struct option){ option->name, has_arg, NULL,
								FIRST_OPTION + (int)parser->count };
		parser->known[parser->count++] = option;
		if (option->letter)
			parser->letters =
				text("%s%c%.*s", parser->letters, option->letter, has_arg, "::");
	}
}

static const struct verb_option *parser_find(const struct parser *parser, int code)
{
	for (unsigned int i = 0; i < parser->count; i++)
		if (code == parser->longs[i].val || (code && code == parser->known[i]->letter))
			return parser->known[i];
	return NULL;
}

/* Returns 1 for an operand, which is in optarg, and otherwise what getopt_long() does. */
static int parser_next(const struct parser *parser, int argc, char **argv)
{
	int code = getopt_long(argc, argv, parser->letters, parser->longs, NULL);
	const struct verb_option *option = parser_find(parser, code);

	if (option && option->argument && !optarg)
		optarg = optind < argc && isdigit((unsigned char)argv[optind][0]) ? argv[optind++] :
										    "";
	return code;
}

/* The first operand. Telling it from an option's argument takes the options of all verbs. */
static const char *find_verb_name(int argc, char **argv)
{
	struct parser parser = { .letters = "-:" };
	const struct verb *verb;
	int code;

	parser_add(&parser, common_options);
	vec_for_each(verb, verbs)
		parser_add(&parser, verb->options);
	while ((code = parser_next(&parser, argc, argv)) >= 0)
		if (code == 1)
			return optarg;
	return argv[optind];
}

static int store_option(const struct verb_option *option)
{
	char *rest, *item;
	unsigned int before;

	if (option->flag)
		*option->flag = true;
	if (option->value)
		*option->value = optarg;
	if (!option->list)
		return 0;
	before = option->list->count;
	for (rest = text("%s", optarg); (item = strsep(&rest, ", \n"));)
		if (*item)
			vec_append(option->list, must(strdup(item)));
	/* An empty variable in a script must not turn a restriction into none. */
	return option->list->count > before ? 0 :
					      fail_usage("--%s has an empty list.", option->name);
}

/* The rest of an unquoted duration or time would pass for an id, a reason or a file's name. */
static int refuse_split(const struct verb_option *option, const char *next)
{
	if (!option->argument || !next)
		return 0;
	if ((strstr(option->argument, "DURATION") && duration_is_split(optarg, next)) ||
	    (gl_streq(option->argument, "TIME") && moment_is_split(optarg, next)))
		return fail_usage("--%s: '%s %s' is two arguments. Put it in quotes.", option->name,
				  optarg, next);
	return 0;
}

static int refuse_option(const struct parser *parser, int code, const char *word)
{
	const struct verb_option *option = parser_find(parser, optopt);

	if (option)
		return fail_usage("--%s %s.", option->name,
				  code == ':' ? "needs an argument" : "takes no argument");
	/* Without its value, which may be a secret. */
	return fail_usage(
		"%s has no option '%s'.", current_verb ? current_verb->name : "gpulinkctl",
		optopt ? text("-%c", optopt) : text("%.*s", (int)strcspn(word, "="), word));
}

static int parse_arguments(int argc, char **argv, struct vec *operands)
{
	struct parser parser = { .letters = "-:" };
	int code, status = 0, parsed = 1;

	parser_add(&parser, common_options);
	parser_add(&parser, (current_verb ?: default_verb())->options);
	optind = 0;
	while (!status && (code = parser_next(&parser, argc, argv)) >= 0) {
		const struct verb_option *option = parser_find(&parser, code);

		if (code == 1)
			vec_append(operands, optarg);
		else if (option)
			status = refuse_split(option, argv[optind]) ?: store_option(option);
		else
			status = refuse_option(&parser, code, argv[optind - 1]);
		parsed = optind;
	}
	/* Only at "--" does getopt move on as it ends. */
	if (!status && optind > parsed && operands->count && current_verb &&
	    current_verb->takes_command) {
		command_words = argv + optind;
		/* An empty variable in a script must not turn a command into none. */
		return optind < argc && argv[optind][0] ? 0 :
							  fail_usage("No command follows '--'.");
	}
	while (optind < argc)
		vec_append(operands, argv[optind++]);
	return status;
}

static int run_verb(struct vec *words)
{
	unsigned int skipped = !!current_verb, count = words->count - min(words->count, skipped);
	char **operands;

	current_verb = current_verb ?: default_verb();
	vec_append(words, NULL);
	operands = (char **)words->items + words->count - 1 - count;
	if (count < current_verb->min_operands)
		return fail_usage("%s needs %s.", current_verb->name, current_verb->operands);
	if (count > current_verb->max_operands && count > 1 &&
	    duration_is_split(operands[0], operands[1]))
		return fail_usage("'%s %s' is two arguments. Put it in quotes.", operands[0],
				  operands[1]);
	if (count > current_verb->max_operands)
		return fail_usage("Unexpected argument '%s'.%s",
				  operands[current_verb->max_operands],
				  current_verb->takes_command ? " A command goes after '--'." : "");
	return current_verb->run(operands);
}

static int run(int argc, char **argv, u64 *timeout_usec)
{
	_cleanup_(vec_release) struct vec words = {};
	const char *name = find_verb_name(argc, argv);
	int status;

	current_verb = name ? find_verb(name) : NULL;
	if (name && !current_verb && !gl_streq(name, "help"))
		return fail_usage("There is no verb '%s'.", name);
	status = parse_arguments(argc, argv, &words);
	if (status)
		return status;
	if (!output_set_color(common.color))
		return fail_usage("--color: '%s' is not auto, always or never.", common.color);
	if (name && !current_verb)
		current_verb = words.count > 1 ? find_verb(words.items[1]) : NULL;
	if (help || (name && gl_streq(name, "help")))
		return print_help();
	if (version)
		return puts("gpulinkctl " VERSION) < 0;
	if (common.timeout)
		status = duration_argument("--timeout", common.timeout, timeout_usec);
	return status ?: run_verb(&words);
}

int command_line_run(const struct vec *known, char **argv, u64 *timeout_usec)
{
	int argc = 0, status;

	verbs = known;
	program_arguments = argv;
	while (argv[argc])
		argc++;
	status = run(argc, argv, timeout_usec);
	if (fflush(stdout) || ferror(stdout)) {
		fail("Cannot write the output: %m.");
		/* A verb with statuses of its own has given its verdict all the same. */
		if (!status && !(current_verb && current_verb->usage_status))
			status = EXIT_FAILURE;
	}
	return status;
}
