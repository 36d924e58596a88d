// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <glob.h>
#include <strings.h>

#include <gpulink/link-types.h>
#include <gpulink/names.h>

#include "base/log.h"
#include "config/ini-file.h"
#include "config/profile.h"

static const char *yes_or_no(u32 value)
{
	return value ? "yes" : "no";
}

/* Takes a speed as sysfs and lspci print it. Not a generation, since 5.0 is also a speed. */
static char *parse_pcie_speed(const struct setting *setting, const char *text, void *value)
{
	char *unit;
	double speed = strtod(text, &unit);

	unit += strspn(unit, " ");
	if (strcasecmp(unit, "GT/s") == 0 || strcasecmp(unit, "GT/s PCIe") == 0 ||
	    (!*unit && speed > 8)) {
		for (u32 known = 2500; known <= 128000; known = known == 5000 ? 8000 : 2 * known) {
			if (speed * 1000 == known) {
				*(u32 *)value = known;
				return NULL;
			}
		}
	}
	return format_string("'%s' is not a speed of PCIe, such as 32GT/s", text);
}

static bool is_in_profiles(u32 type)
{
	return !gl_link_traits(type)->uplink && !gl_link_traits(type)->leaves_node;
}

static char *parse_link_type(const struct setting *setting, const char *text, void *value)
{
	char others[GL_TEXT_SIZE] = "";
	const char *last = NULL;

	for (u32 type = 1; type <= GL_LINK_TYPE_MAX; type++) {
		if (!is_in_profiles(type))
			continue;
		if (strcasecmp(text, gl_link_type_name(type)) == 0) {
			*(u32 *)value = type;
			return NULL;
		}
		if (last)
			snprintf(others + strlen(others), sizeof(others) - strlen(others), "%s%s",
				 others[0] ? ", " : "", last);
		last = gl_link_type_name(type);
	}
	return format_string("'%s' is not %s or %s", text, others, last);
}

#define AT(member) .offset = offsetof(struct profile, member)

static const struct setting settings[] = {
	{ "Profile", "Name", parse_string, AT(name) },
	{ "Profile", "Devices", parse_pci_ids, AT(devices), .is_list = true },
	{ "Profile", "GPUs", parse_numbers, AT(gpus), .is_list = true, .min = 1,
	  .max = GL_MAX_DEVICES },
	{ "Profile", "LinkType", parse_link_type, AT(link_type) },
	{ "Profile", "Links", parse_number, AT(links), .max = GL_MAX_LINKS },
	{ "Profile", "LikeSiblings", parse_choice, AT(like_siblings), .max = 1,
	  .name_of = yes_or_no, .allowed = "yes or no" },
	{ "Profile", "Cables", parse_number, AT(cables), .max = U16_MAX },
	{ "Profile", "Width", parse_number, AT(width), .max = 1024 },
	{ "Profile", "MegabytesPerSecond", parse_number, AT(megabytes_per_second),
	  .max = 100000000 },
	{ "Profile", "Weight", parse_number, AT(weight), .max = 1024 },
	{ "Profile", "PCIeWidth", parse_number, AT(pcie_width), .max = 32 },
	{ "Profile", "PCIeSpeed", parse_pcie_speed, AT(pcie_speed) },
	{ "Profile", "NIC", parse_profile_nic, AT(nics), .is_list = true },
	{ "Profile", "NICPCIeWidth", parse_number, AT(nic_pcie_width), .max = 32 },
	{ "Profile", "NICPCIeSpeed", parse_pcie_speed, AT(nic_pcie_speed) },
	{ "Profile", "Fingerprint", parse_string, AT(fingerprint) },
	{},
};

static void add_to_digest(struct profile *profile, const char *value)
{
	u32 digest = strtoul(profile->digest, NULL, 16);

	for (; *value; value++)
		digest = digest * 31 + (u8)*value;
	snprintf(profile->digest, sizeof(profile->digest), "%08x", digest);
}

static char *set(void *profile, const char *section, const char *key, const char *value)
{
	char *cause = setting_apply(settings, profile, section, key, value);

	add_to_digest(profile, value);
	if (!cause &&
	    setting_find(settings, key)->offset == offsetof(struct profile, fingerprint) &&
	    (strlen(value) != 16 || strspn(value, "0123456789abcdefABCDEF") != 16))
		return format_string("'%s' is not 16 hexadecimal digits", value);
	return cause;
}

static const char *missing_key(const struct profile *profile)
{
	if (!profile->devices.count)
		return "Devices";
	if (!profile->gpus.count)
		return "GPUs";
	if (!profile->link_type &&
	    (profile->links || profile->like_siblings || profile->cables || profile->width ||
	     profile->megabytes_per_second || profile->weight))
		return "LinkType";
	return NULL;
}

char *profile_load(const char *path, bool from_site, struct vec *profiles)
{
	struct profile *profile = new0(struct profile);
	char *message = NULL;

	profile->from_site = from_site;
	vec_append(profiles, profile);
	if (ini_file_parse(path, settings, set, profile, &message) < 0)
		return message;
	if (missing_key(profile))
		return format_string("%s:1: the profile has no %s=", path, missing_key(profile));

	/* A file's name, unlike its text, need not be UTF-8. */
	if (!profile->name) {
		profile->name = must(strdup(basename(path)));
		gl_make_printable(profile->name);
	}
	for (char *c = profile->name; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	return NULL;
}

char *profiles_load_built_in(struct vec *profiles)
{
	_cleanup_(freep) char *directory = find_resource("profiles", "../share/gpulink");
	_cleanup_(freep) char *pattern = format_string("%s/*.conf", directory);
	char *message = NULL;
	glob_t found = {};

	if (glob(pattern, 0, NULL, &found) != 0)
		log_warning(
			"There are no profiles in %s, so only what has been seen working is expected.",
			directory);
	for (size_t i = 0; i < found.gl_pathc && !message; i++)
		message = profile_load(found.gl_pathv[i], false, profiles);
	globfree(&found);
	return message;
}

void profiles_release(struct vec *profiles)
{
	struct profile *profile;

	vec_for_each(profile, profiles) {
		free(profile->name);
		free(profile->fingerprint);
	}
	vec_free_items(profiles);
}

bool number_list_has(const struct number_list *list, u32 number)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (list->items[i] == number)
			return true;
	return false;
}
