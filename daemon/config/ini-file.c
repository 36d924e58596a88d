// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Not inih, which has room for 200 bytes of a line and drops what follows a section's name.
 * A stored digest covers a profile's values, so what counts as the value must stay as it is.
 */
#include <iconv.h>
#include <wchar.h>

#include "config/ini-file.h"
#include "base/log.h"
#include "config/settings.h"

#define MAX_FILE_SIZE (64 * 1024)
#define MAX_LINE_SIZE 4096
#define SPACES " \t\r\f\v"
#define QUOTES "\"'"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct parser {
	const char *path;
	const struct setting *table;
	ini_file_handler handler;
	void *userdata;
	int line;
	const char *section;
	struct vec given; /* of the table's settings */
};

static char *trim(char *text, const char *junk)
{
	size_t len;

	text += strspn(text, junk);
	len = strlen(text);
	while (len && strchr(junk, text[len - 1]))
		text[--len] = '\0';
	return text;
}

/* Ends @text before its comment, and returns that. */
static const char *cut_comment(char *text)
{
	char *bracket = text[0] == '[' ? strchr(text, ']') : NULL;

	/* After a section's name it needs no space. */
	if (bracket && strspn(bracket + 1, "#;"))
		bracket[1] = '\0';
	for (; *text; text++) {
		if ((strchr(" \t", text[0]) && text[1] == '#') ||
		    (strchr(SPACES, text[0]) && text[1] == ';')) {
			*text = '\0';
			return text + 1;
		}
	}
	return "";
}

/* D-Bus refuses the rest. */
static bool is_character(wchar_t c)
{
	return c <= 0x10ffff && (c & 0xfffe) != 0xfffe && (c < 0xfdd0 || c > 0xfdef);
}

/* Returns whether @text is UTF-8, and the first character that is not ASCII, or 0. */
static bool decode(const char *text, wchar_t *ret_foreign)
{
	size_t left = strlen(text), room = left * sizeof(wchar_t);
	_cleanup_(freep) wchar_t *wide = must(calloc(left + 1, sizeof(wchar_t)));
	iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
	char *from = (char *)text, *to = (char *)wide;
	bool valid = iconv(decoder, &from, &left, &to, &room) == 0;

	iconv_close(decoder);
	*ret_foreign = 0;
	for (const wchar_t *c = wide; *c; c++) {
		valid &= is_character(*c);
		if (*c > 0x7f && !*ret_foreign)
			*ret_foreign = *c;
	}
	return valid;
}

static char *syntax_error(void)
{
	return format_string("expected [Section] or Key=value");
}

static char *parse_section(struct parser *parser, char *text)
{
	char *rest = text + strcspn(text, "]=");

	if (*rest != ']')
		return syntax_error();
	*rest++ = '\0';
	parser->section = trim(text + 1, " \t");
	if (!*rest)
		return NULL;
	return format_string("'%s' follows [%s], and needs a line of its own", trim(rest, SPACES),
			     parser->section);
}

static void warn_of_losses(struct parser *parser, const char *key, const char *comment)
{
	const struct setting *setting = setting_find(parser->table, key);
	const struct setting *other;

	if (!setting)
		return;
	if (setting->is_list) {
		if (comment[0] == ';')
			log_warning(
				"%s:%d: %s: what follows ';' is a comment, and not in the list.",
				parser->path, parser->line, key);
		return;
	}
	vec_for_each(other, &parser->given) {
		if (other == setting) {
			log_warning("%s:%d: %s: given again, which replaces the earlier value.",
				    parser->path, parser->line, key);
			return;
		}
	}
	vec_append(&parser->given, (void *)setting);
}

static bool ends_in_comment(const char *value, const char *comment)
{
	return value[0] && strchr(QUOTES, value[0]) && !strchr(value + 1, value[0]) &&
	       strchr(comment, value[0]);
}

static char *parse_assignment(struct parser *parser, char *text, const char *comment)
{
	_cleanup_(freep) char *cause = NULL;
	char *value = text, *key = trim(strsep(&value, "=:"), SPACES);

	if (!value || !key[0] || strpbrk(key, SPACES))
		return syntax_error();
	value = trim(value, SPACES);
	if (ends_in_comment(value, comment))
		return format_string("%s: '%c' after a space starts a comment, also inside quotes",
				     key, comment[0]);

	cause = parser->handler(parser->userdata, parser->section, key, trim(value, QUOTES));
	if (cause)
		return format_string("%s: %s", key, cause);
	warn_of_losses(parser, key, comment);
	return NULL;
}

/* Version 0.1.0 took the second # of "a<tab>#b #c" for the comment's, and digested "#b". */
static bool has_unclear_comment(const char *text)
{
	const char *tab = strstr(text, "\t#"), *space = strstr(text, " #");

	return tab && space && tab < space;
}

static char *parse_statement(struct parser *parser, char *text)
{
	bool unclear = has_unclear_comment(text);
	const char *comment = cut_comment(text);
	_cleanup_(freep) char *cause = NULL;
	wchar_t foreign;

	text = trim(text, SPACES);
	if (strlen(text) > MAX_LINE_SIZE)
		return format_string("line is longer than %d bytes", MAX_LINE_SIZE);
	if (!decode(text, &foreign))
		return format_string("not valid UTF-8; save the file as UTF-8");

	if (text[0] == '[')
		cause = parse_section(parser, text);
	else if (unclear && comment[0] == '#')
		cause = format_string(
			"the comment may start at either #; put a space before the first");
	else
		cause = parse_assignment(parser, text, comment);

	/* A no-break space or a curly quote looks like the real one, in the message too. */
	if (cause && foreign)
		return format_string("%s (the line has U+%04X, which is not ASCII)", cause,
				     (unsigned int)foreign);
	return cause ? must(strdup(cause)) : NULL;
}

static char *parse_line(struct parser *parser, char *text)
{
	_cleanup_(freep) char *cause = NULL;
	bool hides_a_line;

	/* Files that were joined have one each. */
	while (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	text = trim(text, SPACES);
	hides_a_line = strchr(text, '\r');

	if (text[0] && !strchr("#;", text[0]))
		cause = parse_statement(parser, text);
	if (hides_a_line)
		return format_string(
			"%s%sthe line has a CR inside; save the file with LF line ends",
			cause ?: "", cause ? "; " : "");
	return cause ? must(strdup(cause)) : NULL;
}

static char *parse_text(struct parser *parser, char *text, size_t size)
{
	const char *line_end = strchr(text, '\n') ? "\n" : "\r", *end = text + size;
	char *cause = NULL;

	while (!cause && text) {
		char *line = strsep(&text, line_end);

		parser->line++;
		if (!text && line + strlen(line) != end)
			return format_string("not plain text; save the file as UTF-8");
		cause = parse_line(parser, line);
	}
	return cause;
}

/* It may be a pipe or a device, so only reading tells its size. Returns that, or an error. */
static ssize_t read_file(const char *path, char text[MAX_FILE_SIZE + 1])
{
	FILE *file = fopen(path, "re");
	ssize_t size;

	if (!file)
		return -errno;
	size = (ssize_t)fread(text, 1, MAX_FILE_SIZE + 1, file);
	if (ferror(file))
		size = -errno;
	fclose(file);
	return size > MAX_FILE_SIZE ? -EFBIG : size;
}

int ini_file_parse(const char *path, const struct setting *table, ini_file_handler handler,
		   void *userdata, char **ret_message)
{
	struct parser parser = { .path = path,
				 .table = table,
				 .handler = handler,
				 .userdata = userdata,
				 .section = "" };
	_cleanup_(freep) char *text = must(malloc(MAX_FILE_SIZE + 1)), *cause = NULL;
	ssize_t size = read_file(path, text);

	if (size < 0) {
		*ret_message = format_string(
			"%s: %s", path, size == -EFBIG ? "larger than 64 KiB" : strerror(-size));
		return (int)size;
	}
	text[size] = '\0';
	cause = parse_text(&parser, text, size);
	vec_release(&parser.given);
	if (!cause)
		return 0;
	*ret_message = format_string("%s:%d: %s", path, parser.line, cause);
	return -EINVAL;
}
