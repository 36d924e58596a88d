/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An INI parser whose errors name the file, the line and the cause. */
#pragma once

struct setting;

/* All arguments are valid UTF-8. Returns NULL, or an error message that the caller frees. */
typedef char *(*ini_file_handler)(void *userdata, const char *section, const char *key,
				  const char *value);

/*
 * Returns 0, or a negative errno with *@ret_message set; the caller frees it. Warns if a setting of
 * @table is overwritten by a later line, or if a ';' comment cuts a list short.
 */
int ini_file_parse(const char *path, const struct setting *table, ini_file_handler handler,
		   void *userdata, char **ret_message);
