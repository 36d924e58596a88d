// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <math.h>

#include "explain/excess.h"

/* A part is compared with the siblings nearest in load, which keeps the time linear. */
#define MAX_WITNESSES 160U
#define MIN_WITNESSES 3
/* A sibling that had less than this share of a part's load or time says nothing about it. */
#define LEAST_SHARE 0.25
/* Jobs differ more from one day to the next than siblings do in one job. */
#define PAST_CAUTION 1.5
#define LEAST_PAST_SECONDS 300
#define MAX_STRETCH 1.25
#define COUSIN_CAUTION 1.5
/* In a longer window, what is much grows with the time. */
#define MUCH_SECONDS (24 * 3600.0)
/* Any excess from here on is as bad as the next, so that gravity decides. */
#define MAX_EXCESS 1e4
/* What a whole group has is told after what one part has. */
#define TOGETHER_RANK (-20)

/* A member that provides the sign. */
struct entry {
	struct member *member;
	double count;
	double due; /* the most that its past accounts for; negative if that says nothing */
	bool risen; /* far above that */
	bool saturated;
	bool named;
};

struct trial {
	struct sign sign;
	const struct tolerance *tolerance;
	struct entry *entries;
	unsigned int count;
};

struct witnesses {
	const struct entry *entries[MAX_WITNESSES];
	unsigned int count;
	const struct entry *far; /* not among them, since it may count the same fault */
};

enum loads {
	LOADS_ALIKE,
	LOADS_NOT_LESS,
	LOADS_ANY
};

static bool can_witness(const struct entry *entry, const struct entry *other, enum loads loads)
{
	const struct exposure *own = &entry->member->window, *its = &other->member->window;

	if (other == entry || other->saturated || its->seconds < LEAST_SHARE * own->seconds)
		return false;
	for (int i = 0; i < 2; i++)
		if ((loads <= LOADS_NOT_LESS && its->load[i] < LEAST_SHARE * own->load[i]) ||
		    (loads == LOADS_ALIKE && own->load[i] < LEAST_SHARE * its->load[i]))
			return false;
	return true;
}

static void gather(const struct trial *trial, const struct entry *entry, enum loads loads,
		   struct witnesses *ret)
{
	unsigned int span = min(trial->count, MAX_WITNESSES), index = entry - trial->entries;
	unsigned int first = min(index > span / 2 ? index - span / 2 : 0, trial->count - span);

	ret->count = 0;
	ret->far = NULL;
	for (unsigned int i = first; i < first + span; i++) {
		const struct entry *other = &trial->entries[i];

		if (!can_witness(entry, other, loads))
			continue;
		if (other->member == entry->member->far)
			ret->far = other;
		else
			ret->entries[ret->count++] = other;
	}
}

static void gather_as_busy(const struct trial *trial, const struct entry *entry,
			   struct witnesses *ret)
{
	gather(trial, entry, LOADS_ALIKE, ret);
	if (ret->count < MIN_WITNESSES)
		gather(trial, entry, LOADS_NOT_LESS, ret);
}

static double in_same_time(const struct entry *entry, const struct entry *other)
{
	return other->count * entry->member->window.seconds / other->member->window.seconds;
}

/*
 * What @other might have counted in the place of @entry. Errors may or may not grow with the load,
 * and a burst does not shrink with the time, so a count is scaled up fully but down only in part.
 */
static double in_same_place(const struct entry *entry, const struct entry *other)
{
	const struct exposure *own = &entry->member->window, *its = &other->member->window;
	double load = load_ratio(own, its), time = own->seconds / its->seconds;

	if (load < 1)
		load = load < LEAST_SHARE ? 1 : sqrt(load);
	if (time < 0.9)
		time = pow(time, 0.75);
	return other->count * load * time;
}

/* For a sibling that was far less busy, even a count of 0 may have been luck. */
static double at_worst(const struct entry *entry, const struct entry *other)
{
	return in_same_place(entry, other) +
	       load_ratio(&entry->member->window, &other->member->window);
}

/* What @entry would have counted, had it risen above its past as @other did. */
static double with_same_rise(const struct entry *entry, const struct entry *other)
{
	if (other->due < 0)
		return in_same_place(entry, other);
	return other->count * (entry->due + 1) / (other->due + 1);
}

typedef double scale_fn(const struct entry *entry, const struct entry *other);

static double excess_over(const struct trial *trial, const struct entry *entry,
			  const struct witnesses *witnesses, scale_fn *scale)
{
	double counts[MAX_WITNESSES];

	for (unsigned int i = 0; i < witnesses->count; i++)
		counts[i] = scale(entry, witnesses->entries[i]);
	return outlier_excess(entry->count, counts, witnesses->count, trial->count,
			      trial->tolerance);
}

/* The lower middle, since up to half of them may stand out too. */
static double typical(const struct entry *entry, const struct witnesses *witnesses)
{
	double counts[MAX_WITNESSES];

	if (!witnesses->count)
		return 0;
	for (unsigned int i = 0; i < witnesses->count; i++)
		counts[i] = in_same_time(entry, witnesses->entries[i]);
	sort_numbers(counts, witnesses->count);
	return counts[(witnesses->count - 1) / 2];
}

/* A past must hold about as much time and traffic as the window. */
static double past_due(const struct sign *sign, const struct member *member)
{
	const struct exposure *past = &member->past;
	double share = member->window.seconds / past->seconds;

	share *= fmax(load_ratio(&member->window, past), 1);
	if (past->seconds < LEAST_PAST_SECONDS || share > MAX_STRETCH ||
	    sign_is_in(sign, member->part->past_saturated))
		return -1;
	return sign_sum(sign, &member->part->past) * share;
}

static double past_bar(const struct trial *trial, const struct entry *entry)
{
	return PAST_CAUTION * plain_bar(entry->due, trial->tolerance);
}

static struct clue make_clue(const struct trial *trial, struct entry *entry, enum basis basis,
			     double excess)
{
	entry->named = true;
	return (struct clue){
		.basis = basis,
		.sign = trial->sign,
		.score = trial->sign.nature->rank + log(fmin(excess, MAX_EXCESS)) +
			 excess / (excess + MAX_EXCESS),
		.count = entry->count,
		.usual = sign_sum(&trial->sign, &entry->member->part->past) *
			 entry->member->window.seconds / entry->member->past.seconds,
		.at_least = entry->saturated,
	};
}

static void name(const struct trial *trial, struct entry *entry, enum basis basis, double excess,
		 const struct witnesses *witnesses)
{
	struct clue clue = make_clue(trial, entry, basis, excess);

	if (basis == BASIS_SIBLINGS)
		clue.usual = typical(entry, witnesses);
	member_add_clue(entry->member, &clue);
}

static void name_for_all(const struct trial *trial, struct entry *entry, double excess,
			 unsigned int fellows, unsigned int of)
{
	struct clue clue = make_clue(trial, entry, BASIS_TOGETHER, excess);

	clue.score += TOGETHER_RANK;
	clue.fellows = fellows;
	clue.of = of;
	clue.risen = entry->risen && !trial->sign.nature->never_normal;
	member_add_clue(entry->member, &clue);
}

/* How many times the count is above what is much on any link, or 0. */
static double muchness(const struct trial *trial, const struct entry *entry)
{
	double days = fmax(entry->member->window.seconds / MUCH_SECONDS, 1);
	double much = trial->sign.nature->much * days;

	return much && entry->count >= much ? entry->count / much : 0;
}

/* No sibling was as busy. The others can still show that the count is beyond any load, or usual. */
static void try_alone(const struct trial *trial, struct entry *entry)
{
	struct witnesses others;
	double excess;

	/* Congestion can begin all at once as the load grows. */
	if (!trial->sign.nature->much)
		return;
	gather(trial, entry, LOADS_ANY, &others);
	excess = excess_over(trial, entry, &others, at_worst);
	if (!excess && entry->due < 0 &&
	    (!others.count || excess_over(trial, entry, &others, in_same_time)))
		excess = muchness(trial, entry);
	if (excess)
		name(trial, entry, others.count ? BASIS_SIBLINGS : BASIS_ALONE, excess, &others);
}

static bool try_siblings(const struct trial *trial, struct entry *entry,
			 const struct witnesses *witnesses)
{
	double excess = excess_over(trial, entry, witnesses, in_same_place);

	if (excess)
		name(trial, entry, BASIS_SIBLINGS, excess, witnesses);
	return excess;
}

/* A few siblings may all have been lucky. One that counted more with less load shows that. */
static bool is_rivalled(const struct trial *trial, const struct entry *entry,
			const struct witnesses *as_busy)
{
	struct witnesses all;

	if (as_busy->count > MIN_WITNESSES)
		return false;
	gather(trial, entry, LOADS_ANY, &all);
	return all.count > as_busy->count && !excess_over(trial, entry, &all, in_same_time);
}

/* Links of another place may be cleaner by design, and one that counts nothing may not count. */
static void try_cousins(const struct trial *trial, struct entry *entry)
{
	struct witnesses witnesses;
	double excess;

	if (!entry->member->unmatched || entry->due >= 0 || entry->member->clues[0].basis)
		return;
	gather_as_busy(trial, entry, &witnesses);
	excess = excess_over(trial, entry, &witnesses, in_same_place) / COUSIN_CAUTION;
	if (excess >= 1 && (witnesses.count >= MIN_WITNESSES || typical(entry, &witnesses)))
		name(trial, entry, BASIS_SIBLINGS, excess, &witnesses);
}

static void try_entry(const struct trial *trial, struct entry *entry)
{
	struct witnesses witnesses;

	gather_as_busy(trial, entry, &witnesses);
	entry->member->unmatched |= !witnesses.count;
	if (!is_rivalled(trial, entry, &witnesses) && try_siblings(trial, entry, &witnesses))
		return;
	if (!witnesses.count && witnesses.far &&
	    try_siblings(trial, entry, &(struct witnesses){ { witnesses.far }, .count = 1 }))
		return;
	if (entry->risen &&
	    (!witnesses.count || excess_over(trial, entry, &witnesses, with_same_rise)))
		name(trial, entry, BASIS_PAST, entry->count / past_bar(trial, entry), NULL);
	else if (!witnesses.count)
		try_alone(trial, entry);
}

static void try_common_rise(const struct trial *trial)
{
	struct entry *worst = NULL;
	struct witnesses witnesses;
	unsigned int risen = 1;

	for (struct entry *entry = trial->entries; entry < trial->entries + trial->count; entry++)
		if (entry->risen && !entry->named && (!worst || entry->count > worst->count))
			worst = entry;
	/* With no load to show for it, a job may just have begun. Only a high count tells then. */
	if (!worst ||
	    (total_load(&worst->member->window) < 4 * IDLE_LOAD && !muchness(trial, worst)))
		return;
	gather_as_busy(trial, worst, &witnesses);
	for (unsigned int i = 0; i < witnesses.count; i++)
		risen += witnesses.entries[i]->risen;
	if (risen < 2 || 2 * risen <= witnesses.count + 1)
		return;

	risen = 0;
	for (unsigned int i = 0; i < trial->count; i++)
		risen += trial->entries[i].risen;
	name_for_all(trial, worst, worst->count / past_bar(trial, worst), risen, trial->count);
}

/* With no past to show a rise, what stalls a job is still told if most siblings have much of it. */
static void try_common_stalls(const struct trial *trial)
{
	struct entry *worst = NULL, *end = trial->entries + trial->count;
	unsigned int stalled = 0;

	for (struct entry *entry = trial->entries; entry < end; entry++) {
		if (entry->named || entry->due >= 0 || !muchness(trial, entry))
			continue;
		stalled++;
		worst = !worst || entry->count > worst->count ? entry : worst;
	}
	if (stalled >= 2 && 2 * stalled > trial->count)
		name_for_all(trial, worst, muchness(trial, worst), stalled, trial->count);
}

/* Every one is a fault. But what most of a group had, as in a reset, is told once. */
static void try_faults(const struct trial *trial)
{
	double least = trial->tolerance->least;
	struct entry *worst = NULL, *end = trial->entries + trial->count;
	unsigned int faulty = 0;
	bool common;

	for (struct entry *entry = trial->entries; entry < end; entry++)
		faulty += entry->count >= least;
	common = faulty > 2 && 2 * faulty > trial->count;

	for (struct entry *entry = trial->entries; entry < end; entry++) {
		struct witnesses witnesses;

		if (entry->count < least)
			continue;
		gather(trial, entry, LOADS_ANY, &witnesses);
		if (!common || excess_over(trial, entry, &witnesses, in_same_time))
			name(trial, entry, witnesses.count ? BASIS_SIBLINGS : BASIS_ALONE,
			     entry->count / least, &witnesses);
		else if (!worst || entry->count > worst->count)
			worst = entry;
	}
	if (worst)
		name_for_all(trial, worst, worst->count / least, faulty, trial->count);
}

static bool provides(const struct part_sums *part, const struct sign *sign, double count)
{
	/* A port that is not in use may be down. */
	if (sign->nature->never_normal)
		return part->record.expected || !part->record.link[0];
	return count || sign_is_in(sign, part->record.provided);
}

static void enter_members(struct trial *trial, const struct group *group)
{
	trial->count = 0;
	for (unsigned int i = 0; i < group->count; i++) {
		struct member *member = group->members[i];
		struct entry *entry = &trial->entries[trial->count];
		double count = sign_count(&trial->sign, member->part);

		if (!provides(member->part, &trial->sign, count))
			continue;
		*entry = (struct entry){
			.member = member,
			.count = count,
			.due = past_due(&trial->sign, member),
			.saturated = sign_is_in(&trial->sign, member->part->saturated),
		};
		entry->risen = count && entry->due >= 0 && count >= past_bar(trial, entry);
		trial->count++;
	}
}

void find_excess(const struct group *group)
{
	_cleanup_(freep) struct entry *entries = must(calloc(group->count, sizeof(*entries)));
	struct trial trial = { .entries = entries };

	for (unsigned int key = 0; key < KEYS; key++) {
		if (!sign_at(key, &trial.sign))
			continue;
		trial.tolerance = &trial.sign.nature->tolerance;
		enter_members(&trial, group);
		if (trial.sign.nature->never_normal) {
			if (!group->cousins)
				try_faults(&trial);
			continue;
		}
		for (unsigned int i = 0; i < trial.count; i++)
			if (entries[i].count >= trial.tolerance->least)
				(group->cousins ? try_cousins : try_entry)(&trial, &entries[i]);
		if (!group->cousins)
			try_common_rise(&trial);
		if (!group->cousins && trial.sign.nature->stalls)
			try_common_stalls(&trial);
	}
}
