// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ctl/format/output.h"

#define MIN_WIDTH 40
#define DEFAULT_HEIGHT 24

static const char *const escapes[] = {
	[BOLD] = "\033[1m",    [DIM] = "\033[2m",    [GOOD] = "\033[32m",
	[WARN] = "\033[1;33m", [BAD] = "\033[1;31m",
};

struct common_options common;
static bool colored;

int fail(const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	fflush(stdout);
	fprintf(stderr, "gpulinkctl: %s\n", text_clean(message));
	return EXIT_FAILURE;
}

bool output_set_color(const char *color)
{
	if (!color || gl_streq(color, "auto")) {
		colored = isatty(STDOUT_FILENO) && !(getenv("NO_COLOR") ?: "")[0] &&
			  !gl_streq(getenv("TERM") ?: "", "dumb");
		return true;
	}
	colored = gl_streq(color, "always");
	return colored || gl_streq(color, "never");
}

int output_to_file(const char *path)
{
	int fd, status = 0;

	if (!path || gl_streq(path, "-"))
		return 0;
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0)
		status = fail("Cannot write %s: %m.", path);
	if (fd >= 0 && fd != STDOUT_FILENO)
		close(fd);
	colored = false;
	return status;
}

unsigned int output_width(unsigned int otherwise)
{
	unsigned long columns = strtoul(getenv("COLUMNS") ?: "", NULL, 10);
	struct winsize size;

	if (!columns && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
		columns = size.ws_col ?: DEFAULT_WIDTH;
	if (!columns || columns > UNLIMITED_WIDTH)
		return otherwise;
	return max(columns, (unsigned long)MIN_WIDTH);
}

bool output_exceeds_terminal(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 &&
	       size.ws_col < output_width(DEFAULT_WIDTH);
}

unsigned int output_height(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0)
		return UINT_MAX;
	return size.ws_row ?: DEFAULT_HEIGHT;
}

enum style style_of(const char *word)
{
	static const char *const words[] = {
		[DIM] = " unused ",
		[GOOD] = " ok up ",
		[WARN] = " warning degraded flapping training unknown unbound stale denied ",
		[BAD] = " critical failed lost ",
	};

	for (enum style style = DIM; style <= BAD; style++)
		if (strstr(words[style], text(" %s ", word)))
			return style;
	return PLAIN;
}

const char *style_escape(enum style style)
{
	return colored ? escapes[style] : NULL;
}

void print_styled(enum style style, const char *string)
{
	if (style_escape(style))
		printf("%s%s\033[0m", style_escape(style), text_clean(string));
	else
		fputs(text_clean(string), stdout);
}

/* A quoted command stays in one piece, so that it can be copied. */
static char *next_word(char **rest)
{
	char *word = *rest, *end;

	if (!word)
		return NULL;
	end = strncmp(word, "'gpulinkctl ", 12) == 0 ? strchr(word + 1, '\'') : NULL;
	*rest = end ?: word;
	strsep(rest, " ");
	return word;
}

static void wrap(struct vec *lines, unsigned int column, unsigned int indent, unsigned int width,
		 const char *string)
{
	char *rest = text_clean(string), *word;
	const char *line = "";

	while ((word = next_word(&rest))) {
		if (word[0] && column + !!line[0] + text_width(word) > width &&
		    (line[0] || column > indent)) {
			vec_append(lines, (void *)line);
			line = "";
			column = indent;
		}
		column += (line[0] && word[0]) + text_width(word);
		line = text_join(line, " ", word);
	}
	vec_append(lines, (void *)line);
}

void print_wrapped(unsigned int column, unsigned int indent, unsigned int width, enum style style,
		   const char *string)
{
	_cleanup_(vec_release) struct vec lines = {};

	wrap(&lines, column, indent, width, string);
	for (unsigned int i = 0; i < lines.count; i++) {
		printf("%*s", i ? indent : 0, "");
		print_styled(style, lines.items[i]);
		putchar('\n');
	}
}

unsigned int paragraph_height(const char *string)
{
	_cleanup_(vec_release) struct vec lines = {};

	wrap(&lines, 0, 0, output_width(DEFAULT_WIDTH), string);
	return lines.count;
}

void print_paragraph(unsigned int indent, enum style style, const char *string)
{
	printf("%*s", indent, "");
	print_wrapped(indent, indent, output_width(DEFAULT_WIDTH), style, string);
}

void print_item(const char *string)
{
	fputs("  ", stdout);
	print_wrapped(2, 4, output_width(DEFAULT_WIDTH), PLAIN, string);
}

void print_heading(const char *string)
{
	putchar('\n');
	print_paragraph(0, BOLD, string);
}

void print_field(unsigned int colon, const char *label, enum style style, const char *value)
{
	if (!value[0])
		return;
	printf("%*s: ", colon, text_clean(label));
	print_wrapped(max(colon, text_width(label)) + 2, colon + 2, output_width(DEFAULT_WIDTH),
		      style, value);
}

/* json-c leaves DEL and the C1 controls as they are, and terminals act on those too. */
static void print_json_text(const char *json)
{
	for (const u8 *c = (const u8 *)json; *c; c++) {
		if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
			printf("\\u%04x", *++c);
		else if (c[0] == 0x7f)
			printf("\\u%04x", *c);
		else
			putchar_unlocked(*c);
	}
	putchar('\n');
}

void print_json_line(json_object *object)
{
	print_json_text(json_text(object));
}

void print_json(json_object *object)
{
	int flags = isatty(STDOUT_FILENO) ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;

	print_json_text(
		json_object_to_json_string_ext(object, flags | JSON_C_TO_STRING_NOSLASHESCAPE));
}

int print_json_list(const char *key, const struct vec *objects)
{
	_cleanup_(json_putp) json_object *wrapper = json_new();

	json_add(wrapper, key, json_array_of(objects));
	print_json(wrapper);
	return EXIT_SUCCESS;
}

int print_outcome(const char *key, bool value, u64 until_usec, const char *sentence)
{
	_cleanup_(json_putp) json_object *object = json_new();

	json_add_bool(object, key, value);
	json_add_known_number(object, "until_usec", until_usec);
	if (common.json)
		print_json(object);
	else
		print_paragraph(0, PLAIN, sentence);
	return EXIT_SUCCESS;
}
