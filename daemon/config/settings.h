/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Typed settings, for the configuration and for profiles. */
#pragma once

#include <gpulink/report.h>

#include "base/util.h"

#define MAX_LIST_ITEMS 32

struct number_list {
	unsigned int count;
	u32 items[MAX_LIST_ITEMS];
};

/* A table of settings ends with an empty one. Parsers return NULL, or an error message to free. */
struct setting {
	const char *section;
	const char *key;
	char *(*parse)(const struct setting *setting, const char *text, void *value);
	size_t offset;
	bool is_list; /* a further line adds to the value */
	s64 min, max;
	const char *(*name_of)(u32 value);
	const char *allowed;
};

char *parse_choice(const struct setting *setting, const char *text, void *u32_value);
char *parse_number(const struct setting *setting, const char *text, void *u32_value);
char *parse_numbers(const struct setting *setting, const char *text, void *number_list);
char *parse_pci_ids(const struct setting *setting, const char *text, void *number_list);
char *parse_duration(const struct setting *setting, const char *text, void *s64_ns);
char *parse_string(const struct setting *setting, const char *text, void *string);
/* These append to a list of strings; an empty value empties it. */
char *parse_nics(const struct setting *setting, const char *text, void *vec);
char *parse_devices(const struct setting *setting, const char *text, void *vec);

const struct setting *setting_find(const struct setting *table, const char *key);
char *setting_apply(const struct setting *table, void *object, const char *section, const char *key,
		    const char *value);

/* Converts a PCI address as sysfs, lspci or nvidia-smi prints it to the sysfs form. */
bool pci_address_normalize(const char *text, char address[GL_ID_SIZE]);
