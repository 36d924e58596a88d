// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <strings.h>

#include "base/duration.h"
#include "config/settings.h"
#include "portable/sysfs/text.h"

#define AMD_UUID_LEN 16
#define NVIDIA_UUID_LEN 36

char *parse_choice(const struct setting *setting, const char *text, void *value)
{
	for (u32 choice = setting->min; choice <= setting->max; choice++) {
		if (strcasecmp(setting->name_of(choice), text) == 0) {
			*(u32 *)value = choice;
			return NULL;
		}
	}
	return format_string("'%s' is not %s", text, setting->allowed);
}

char *parse_duration(const struct setting *setting, const char *text, void *value)
{
	u64 usec = 0;
	const char *cause = duration_from_text(text, 0, &usec);

	if (cause)
		return format_string("'%s' %s", text, cause);
	if (usec < (u64)setting->min / NSEC_PER_USEC || usec > (u64)setting->max / NSEC_PER_USEC)
		return format_string("'%s' is not %s", text, setting->allowed);
	*(s64 *)value = (s64)(usec * NSEC_PER_USEC);
	return NULL;
}

char *parse_number(const struct setting *setting, const char *text, void *value)
{
	struct gl_text rest = { text, text + strlen(text) };
	u64 number;

	if (!gl_text_number(&rest, 10, &number) || rest.pos != rest.end ||
	    number < (u64)setting->min || number > (u64)setting->max)
		return format_string("'%s' is not a whole number from %lld to %lld", text,
				     setting->min, setting->max);
	*(u32 *)value = number;
	return NULL;
}

char *parse_string(const struct setting *setting, const char *text, void *value)
{
	free(*(char **)value);
	*(char **)value = must(strdup(text));
	return NULL;
}

static char *lower_case(const char *text)
{
	char *lower = must(strdup(text));

	for (char *c = lower; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return lower;
}

static char *parse_words(const struct setting *setting, const char *text, void *value,
			 char *(*parse_word)(const struct setting *, const char *, void *))
{
	_cleanup_(freep) char *words = must(strdup(text));
	char *cause = NULL, *rest = words, *word;

	while (!cause && (word = strsep(&rest, " \t,")))
		if (*word)
			cause = parse_word(setting, word, value);
	return cause;
}

static char *append_number(struct number_list *list, u32 number)
{
	if (list->count == MAX_LIST_ITEMS)
		return format_string("more than %d values", MAX_LIST_ITEMS);
	list->items[list->count++] = number;
	return NULL;
}

static char *add_number(const struct setting *setting, const char *word, void *list)
{
	u32 number = 0;

	return parse_number(setting, word, &number) ?: append_number(list, number);
}

char *parse_numbers(const struct setting *setting, const char *text, void *list)
{
	return parse_words(setting, text, list, add_number);
}

/* Accepts the brackets that lspci -nn prints around an id. */
static char *add_pci_id(const struct setting *setting, const char *word, void *list)
{
	_cleanup_(freep) char *lower = lower_case(word);
	struct gl_text rest = { lower, lower + strlen(lower) };
	bool bracketed = gl_text_take(&rest, "[");
	u64 vendor, product;

	if (!gl_text_number(&rest, 16, &vendor) || !gl_text_take(&rest, ":") ||
	    !gl_text_number(&rest, 16, &product) || (bracketed && !gl_text_take(&rest, "]")) ||
	    rest.pos != rest.end || vendor > U16_MAX || product > U16_MAX)
		return format_string("'%s' is not a vendor and device id such as 1002:74a1", word);
	return append_number(list, vendor << 16 | product);
}

char *parse_pci_ids(const struct setting *setting, const char *text, void *list)
{
	return parse_words(setting, text, list, add_pci_id);
}

bool pci_address_normalize(const char *text, char address[GL_ID_SIZE])
{
	_cleanup_(freep) char *lower = lower_case(text);
	struct gl_text rest = { lower, lower + strlen(lower) };
	u64 domain = 0, bus, slot, function;

	if (strchr(lower, ':') != strrchr(lower, ':') &&
	    !(gl_text_number(&rest, 16, &domain) && gl_text_take(&rest, ":")))
		return false;
	if (!gl_text_number(&rest, 16, &bus) || !gl_text_take(&rest, ":") ||
	    !gl_text_number(&rest, 16, &slot) || !gl_text_take(&rest, ".") ||
	    !gl_text_number(&rest, 16, &function) || rest.pos != rest.end)
		return false;
	if (domain > U32_MAX || bus > 0xff || slot > 0x1f || function > 7)
		return false;
	snprintf(address, GL_ID_SIZE, "%04llx:%02llx:%02llx.%llu", domain, bus, slot, function);
	return true;
}

/* A word such as "gpu0" would be taken for an interface name, and match nothing. */
static bool is_gpu_index(const char *word)
{
	static const char *const stems[] = { "gpu", "nvidia", "card" };

	for (size_t i = 0; i < ARRAY_SIZE(stems); i++)
		if (strncasecmp(word, stems[i], strlen(stems[i])) == 0)
			return isdigit((unsigned char)word[strlen(stems[i])]);
	return false;
}

static bool is_bare_uuid(const char *word)
{
	size_t len = strlen(word);

	return (len == AMD_UUID_LEN || len == NVIDIA_UUID_LEN) &&
	       strspn(word, "0123456789abcdefABCDEF-") == len;
}

/* Rejects words that could match no NIC, such as a partial UUID or a list in another syntax. */
static bool is_nic_pattern(const char *word)
{
	const char *open = strrchr(word, '['), *close = strrchr(word, ']');

	if (isdigit((unsigned char)word[0]) || is_gpu_index(word) || is_bare_uuid(word) ||
	    strncasecmp(word, "GPU-", 4) == 0 || strncasecmp(word, "MIG-", 4) == 0)
		return false;
	if (!open != !close || close < open || (open == word && !close[1]))
		return false;
	for (; *word; word++)
		if (!isalnum((unsigned char)*word) && !strchr("_-.+@*?[]!^", *word))
			return false;
	return true;
}

static bool append_nic(struct vec *list, const char *word)
{
	char address[GL_ID_SIZE];

	if (pci_address_normalize(word, address))
		word = address;
	else if (!is_nic_pattern(word))
		return false;
	vec_append(list, must(strdup(word)));
	return true;
}

static char *add_nic(const struct setting *setting, const char *word, void *list)
{
	if (append_nic(list, word))
		return NULL;
	return format_string(
		"'%s' is not a PCI address such as 0000:05:00.0, or a NIC's name such as mlx5_0 or eth2",
		word);
}

char *parse_nics(const struct setting *setting, const char *text, void *list)
{
	if (!*text)
		vec_free_items(list);
	return parse_words(setting, text, list, add_nic);
}

static char *add_device(const struct setting *setting, const char *word, void *list)
{
	if (strncasecmp(word, "GPU-", 4) == 0 && is_bare_uuid(word + 4)) {
		vec_append(list, must(strdup(word)));
		return NULL;
	}
	if (append_nic(list, word))
		return NULL;
	return format_string(
		"'%s' is not a PCI address such as 0000:05:00.0, a whole UUID that starts with GPU-, or a NIC's name",
		word);
}

char *parse_devices(const struct setting *setting, const char *text, void *list)
{
	if (!*text)
		vec_free_items(list);
	return parse_words(setting, text, list, add_device);
}

const struct setting *setting_find(const struct setting *table, const char *key)
{
	for (; table->key; table++)
		if (strcasecmp(table->key, key) == 0)
			return table;
	return NULL;
}

char *setting_apply(const struct setting *table, void *object, const char *section, const char *key,
		    const char *value)
{
	const struct setting *setting = setting_find(table, key);

	if (!setting)
		return format_string("unknown setting");
	if (strcasecmp(setting->section, section) != 0)
		return format_string("belongs in the section [%s]", setting->section);
	return setting->parse(setting, value, (char *)object + setting->offset);
}
