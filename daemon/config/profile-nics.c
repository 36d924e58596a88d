// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <ctype.h>
#include <strings.h>

#include "config/profile.h"

#define MAX_GIGABITS 100000

static bool is_rate_unit(const char *word)
{
	static const char *const units[] = { "G", "Gb", "Gb/s", "Gb/sec", "Gbit/s", "Gbps" };

	/* Case-sensitive, since GB/s would be eight times as much. */
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (gl_streq(units[i], word))
			return true;
	return false;
}

static char *take_rate(struct profile_nic *nic, const char *word)
{
	char *unit;
	double gigabits = strtod(word, &unit);

	if ((*unit && !is_rate_unit(unit)) || gigabits < 1 || gigabits > MAX_GIGABITS ||
	    nic->bandwidth)
		return format_string("'%s' is not the NIC's one rate, such as 400Gb/s", word);
	nic->bandwidth = (u64)(gigabits * (double)BYTES_PER_GIGABIT);
	return NULL;
}

static char *take_gpu(struct profile_nic *nic, const char *word)
{
	char *end;
	unsigned long gpu = strtoul(word + 3, &end, 10);

	if (!isdigit((unsigned char)word[3]) || *end || gpu >= GL_MAX_DEVICES ||
	    nic->gpu != GL_NO_INDEX)
		return format_string("'%s' is not the NIC's one GPU, such as GPU3", word);
	nic->gpu = gpu;
	return NULL;
}

static char *take_word(struct profile_nic *nic, const char *word)
{
	if (isdigit((unsigned char)word[0]))
		return take_rate(nic, word);
	if (is_rate_unit(word) && nic->bandwidth)
		return NULL;
	if (strncasecmp(word, "GPU", 3) == 0 && !isalpha((unsigned char)word[3]) && word[3] != '_')
		return take_gpu(nic, word);
	for (enum distance distance = 0; distance < DISTANCE_UNKNOWN; distance++) {
		if (strcasecmp(distance_name(distance), word) == 0 &&
		    nic->distance == DISTANCE_UNKNOWN) {
			nic->distance = distance;
			return NULL;
		}
	}
	if (nic->name[0] || strlen(word) >= sizeof(nic->name) || strchr(word, '/'))
		return format_string(
			"'%s' does not fit; give one NIC a line, as in mlx5_3 400Gb/s PXB GPU3",
			word);
	gl_set_string(nic->name, word);
	return NULL;
}

char *parse_profile_nic(const struct setting *setting, const char *text, void *value)
{
	struct profile_nic nic = { .gpu = GL_NO_INDEX, .distance = DISTANCE_UNKNOWN };
	_cleanup_(freep) char *words = must(strdup(text));
	struct profile_nics *nics = value;
	char *cause = NULL, *rest = words, *word;

	while (!cause && (word = strsep(&rest, " \t,")))
		if (*word)
			cause = take_word(&nic, word);
	if (cause)
		return cause;
	if (!nic.name[0] && !nic.bandwidth && nic.gpu == GL_NO_INDEX)
		return format_string("expected a NIC such as mlx5_3 400Gb/s PXB GPU3");
	if ((nic.gpu == GL_NO_INDEX) != (nic.distance == DISTANCE_UNKNOWN))
		return format_string("a distance and a GPU go together, as in PXB GPU3");
	if (nics->count == MAX_PROFILE_NICS)
		return format_string("more than %d NICs", MAX_PROFILE_NICS);
	nics->items[nics->count++] = nic;
	return NULL;
}

char *profile_nic_text(const struct profile_nic *nic, const char *gpu_id)
{
	const char *name = nic->name[0] ? nic->name : "a NIC";

	if (nic->gpu == GL_NO_INDEX)
		return format_string("%s", name);
	return format_string("%s at %s from GPU%u%s%s", name, distance_name(nic->distance),
			     nic->gpu, gpu_id[0] ? ", " : "", gpu_id);
}

/* From the best fit to the last resort. */
enum fit {
	FIT_EXACT,
	FIT_BUT_FOR_NAME,
	FIT_BUT_FOR_RATE,
	FIT_IN_PLACE,
	FIT_PLACE_UNKNOWN,
	FIT_NONE,
};

static enum fit grade_fit(const struct profile_nic *wanted, const struct nic_facts *nic,
			  bool by_place)
{
	enum distance distance = by_place ? nic->distances[wanted->gpu] : DISTANCE_UNKNOWN;
	bool same_name = wanted->name[0] && gl_streq(wanted->name, nic->name);
	bool is_beside = distance <= DISTANCE_PXB;

	if (by_place && distance == DISTANCE_UNKNOWN)
		return same_name || nic->in_fabric ? FIT_PLACE_UNKNOWN : FIT_NONE;
	if (by_place && distance > wanted->distance)
		return FIT_NONE;
	if (nic->bandwidth && !bandwidth_is_below(nic->bandwidth, wanted->bandwidth))
		return same_name ? FIT_EXACT : FIT_BUT_FOR_NAME;
	if (same_name)
		return FIT_BUT_FOR_RATE;
	return nic->in_fabric || is_beside ? FIT_IN_PLACE : FIT_NONE;
}

void profile_match_nics(const struct profile *profile, const struct nic_facts *nics,
			unsigned int n_nics, unsigned int n_gpus, int matches[MAX_PROFILE_NICS])
{
	/* If a GPU is missing, the indexes of the others no longer match the profile's. */
	bool indexes_valid = number_list_has(&profile->gpus, n_gpus);
	bool taken[GL_MAX_DEVICES] = {};

	for (unsigned int i = 0; i < profile->nics.count; i++)
		matches[i] = -1;
	for (enum fit fit = FIT_EXACT; fit < FIT_NONE; fit++) {
		for (unsigned int i = 0; i < profile->nics.count; i++) {
			const struct profile_nic *wanted = &profile->nics.items[i];

			for (unsigned int at = 0; at < n_nics && matches[i] < 0; at++) {
				if (taken[at] ||
				    grade_fit(wanted, &nics[at],
					      indexes_valid && wanted->gpu < n_gpus) != fit)
					continue;
				taken[at] = true;
				matches[i] = (int)at;
			}
		}
	}
}
