// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <strings.h>

#include <gpulink/names.h>

#include "config.h"
#include "ini-file.h"
#include "portable/sampler.h"
#include "util.h"

#define MINUTE_NS (60 * NSEC_PER_SEC)
#define HOUR_NS (60 * MINUTE_NS)

struct setting {
	const char *section;
	const char *key;
	char *(*parse)(const struct setting *setting, const char *text, void *value);
	size_t offset;
	s64 min, max;
	const char *(*name_of)(u32 value);
	const char *allowed;
};

const char *source_kind_name(u32 kind)
{
	static const char *const names[] = { "auto", "kernel", "direct" };

	return names[kind];
}

static char *parse_choice(const struct setting *setting, const char *text, void *value)
{
	for (u32 choice = 0; choice <= setting->max; choice++) {
		if (strcasecmp(setting->name_of(choice), text) == 0) {
			*(u32 *)value = choice;
			return NULL;
		}
	}
	return format_string("'%s' is not %s", text, setting->allowed);
}

static s64 unit_ns(const char *unit)
{
	static const struct {
		const char *names[4];
		s64 ns;
	} units[] = {
		{ { "ms", "msec" }, NSEC_PER_MSEC },
		{ { "s", "sec", "second", "seconds" }, NSEC_PER_SEC },
		{ { "m", "min", "minute", "minutes" }, MINUTE_NS },
		{ { "h", "hr", "hour", "hours" }, HOUR_NS },
		{ { "d", "day", "days" }, 24 * HOUR_NS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (size_t j = 0; j < ARRAY_SIZE(units[i].names) && units[i].names[j]; j++)
			if (strcasecmp(units[i].names[j], unit) == 0)
				return units[i].ns;
	return 0;
}

static char *parse_duration(const struct setting *setting, const char *text, void *value)
{
	char *unit;
	double ns = strtod(text, &unit);

	if (unit == text || unit != text + strspn(text, "0123456789."))
		return format_string("'%s' is not a duration such as 250ms or 2s", text);
	unit += strspn(unit, " \t");
	if (!unit_ns(unit) && (*unit || ns != 0))
		return format_string("'%s' needs one of the units ms, s, min, h and d", text);

	ns *= (double)unit_ns(unit);
	if (ns < (double)setting->min || ns > (double)setting->max)
		return format_string("'%s' is not %s", text, setting->allowed);
	*(s64 *)value = (s64)(ns + 0.5);
	return NULL;
}

static char *parse_path(const struct setting *setting, const char *text, void *value)
{
	free(*(char **)value);
	*(char **)value = must(strdup(text));
	return NULL;
}

#define AT(member) .offset = offsetof(struct config, member)

static const struct setting settings[] = {
	{ "Daemon", "Source", parse_choice, AT(source), .max = SOURCE_DIRECT,
	  .name_of = source_kind_name, .allowed = "auto, kernel or direct" },
	{ "Daemon", "Interval", parse_duration, AT(interval_ns),
	  .min = GPULINK_MIN_INTERVAL_MS * NSEC_PER_MSEC,
	  .max = GPULINK_MAX_INTERVAL_MS * NSEC_PER_MSEC, .allowed = "between 10ms and 60s" },
	{ "Daemon", "Grace", parse_duration, AT(grace_ns), .max = HOUR_NS,
	  .allowed = "between 0 and 1h" },
	{ "Daemon", "StateDirectory", parse_path, AT(state_dir) },
	{ "Daemon", "Textfile", parse_path, AT(textfile) },
	{ "AMD", "SlotOrder", parse_choice, AT(slot_order), .max = GL_SLOT_ORDER_MAX,
	  .name_of = gl_slot_order_name, .allowed = "auto, port or firmware" },
};

static const struct setting *find_setting(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (strcasecmp(settings[i].key, key) == 0)
			return &settings[i];
	return NULL;
}

char *config_set(struct config *config, const char *section, const char *key, const char *value)
{
	const struct setting *setting = find_setting(key);

	if (!setting)
		return format_string("unknown setting");
	if (strcasecmp(setting->section, section) != 0)
		return format_string("belongs in the section [%s]", setting->section);
	return setting->parse(setting, value, (char *)config + setting->offset);
}

static char *set_from_file(void *config, const char *section, const char *key, const char *value)
{
	const struct setting *setting = find_setting(key);
	_cleanup_(freep) char *cause = config_set(config, section, key, value);

	/* A service has no working directory that anyone would mean. */
	if (!cause && setting->parse == parse_path && value[0] && value[0] != '/')
		cause = format_string("'%s' is not an absolute path", value);
	return cause ? format_string("%s: %s", key, cause) : NULL;
}

char *config_load(struct config *config, const char *path)
{
	char *message = NULL;
	int ret = ini_file_parse(path ?: DEFAULT_CONFIG_FILE, set_from_file, config, &message);

	if (ret == -ENOENT && !path) {
		free(message);
		return NULL;
	}
	return message;
}

void config_init(struct config *config)
{
	*config = (struct config){
		.interval_ns = GL_DEFAULT_INTERVAL_MS * NSEC_PER_MSEC,
		.grace_ns = 180 * NSEC_PER_SEC,
	};
}

void config_release(struct config *config)
{
	free(config->state_dir);
	free(config->textfile);
}
