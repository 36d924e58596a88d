/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Files that people type, with errors that name the file, the line and the cause. */
#ifndef GPULINK_INI_FILE_H
#define GPULINK_INI_FILE_H

struct setting;

/* Gets only valid UTF-8. Returns NULL, or the cause of a refusal, which the caller frees. */
typedef char *(*ini_file_handler)(void *userdata, const char *section, const char *key,
				  const char *value);

/*
 * Returns 0, or a negative errno with *@ret_message set; the caller frees it. Logs where the file
 * sets one of @table to less than it seems to say.
 */
int ini_file_parse(const char *path, const struct setting *table, ini_file_handler handler,
		   void *userdata, char **ret_message);

#endif
