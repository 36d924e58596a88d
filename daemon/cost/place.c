// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Branch and bound. Every criterion is a penalty that can only grow with the set, so a search in
 * address order may prune each set that is already no better than the best.
 */
#include "cost/bandwidth.h"
#include "cost/place.h"
#include "judge/judge.h"

/* In pairs examined. Choosing 11 of 20 without pruning takes at most 11 * C(21, 11). */
#define WORK_LIMIT 4000000

/* In order of priority. */
enum criterion {
	CRITICAL_GPUS,
	UNRELIABLE, /* pairs and GPUs with a link that may end the job, though it is up now */
	PAIRS_OFF_FABRIC,
	FAULTS,
	HOPS,
	WORST_SHORTFALL, /* MAX_BYTES less the capacity of the slowest pair */
	SHORTFALL,
	PCIE_DISTANCE,
	CRITERIA
};

/* Leaves room for the sum over all pairs. */
#define MAX_BYTES (1ULL << 50)

struct score {
	u64 of[CRITERIA];
};

struct choice {
	struct score score;
	unsigned int count;
	u8 members[GL_MAX_DEVICES];
};

struct search {
	unsigned int candidates, wanted;
	struct score *penalties; /* of each pair; on the diagonal, of each GPU */
	struct choice best;
};

bool device_is_placeable(const struct device *device)
{
	return device->record.kind == GPULINK_KIND_GPU && !device->excluded &&
	       (device->state == GPULINK_DEVICE_STATE_ACTIVE ||
		device->state == GPULINK_DEVICE_STATE_SUSPENDED);
}

static struct score *penalty(const struct search *search, unsigned int a, unsigned int b)
{
	return &search->penalties[max(a, b) * search->candidates + min(a, b)];
}

static void score_add(struct score *sum, const struct score *more)
{
	u64 worst = max(sum->of[WORST_SHORTFALL], more->of[WORST_SHORTFALL]);

	for (unsigned int i = 0; i < CRITERIA; i++)
		sum->of[i] += more->of[i];
	sum->of[WORST_SHORTFALL] = worst;
}

static int score_compare(const struct score *a, const struct score *b)
{
	for (unsigned int i = 0; i < CRITERIA; i++)
		if (a->of[i] != b->of[i])
			return a->of[i] < b->of[i] ? -1 : 1;
	return 0;
}

/* Returns candidates->count if @device is not a candidate. */
static unsigned int index_of(const struct vec *candidates, const struct device *device)
{
	unsigned int number = 0;

	while (number < candidates->count && candidates->items[number] != device)
		number++;
	return number;
}

static struct score *penalty_of(const struct search *search, const struct vec *candidates,
				const struct device *a, const struct device *b)
{
	unsigned int first = index_of(candidates, a), second = index_of(candidates, b);

	return max(first, second) < candidates->count ? penalty(search, first, second) : NULL;
}

static void score_pair(struct score *score, const struct path *path)
{
	enum distance distance = device_pcie_distance(path->ends[0], path->ends[1]);
	const struct path_bandwidth *pair = path_bandwidth(path);

	score->of[PAIRS_OFF_FABRIC] = !pair->hops[NOW];
	score->of[HOPS] = pair->hops[NOW];
	score->of[SHORTFALL] =
		MAX_BYTES - min(pair->capacity.bytes[NOW][RATE_SIGNALLING], MAX_BYTES);
	score->of[WORST_SHORTFALL] = score->of[SHORTFALL];
	score->of[PCIE_DISTANCE] = distance == DISTANCE_UNKNOWN ? DISTANCE_SYS : distance;
}

static void score_problem(const struct search *search, const struct node *node,
			  const struct vec *candidates, const struct event *problem)
{
	const struct path *path = node_find_path(node, problem->subject);
	const struct device *gpu = node_find_device(node, problem->subject);
	struct score *score = path ? penalty_of(search, candidates, path->ends[0], path->ends[1]) :
				     penalty_of(search, candidates, gpu, gpu);

	if (!score)
		return;
	score->of[FAULTS]++;
	if (gpu && event_severity(problem) == HEALTH_CRITICAL)
		score->of[CRITICAL_GPUS] = 1;
	if (path && event_needs_proof(problem) && event_severity(problem) == HEALTH_CRITICAL)
		score->of[UNRELIABLE] = 1;
}

static void score_nic_problem(const struct search *search, const struct node *node,
			      const struct vec *candidates, const struct event *problem)
{
	const struct device *nic = find_nic(node, problem->subject);

	for (unsigned int i = 0; nic && i < candidates->count; i++)
		penalty(search, i, i)->of[FAULTS] += nic_serves(node, nic, candidates->items[i]);
}

static void score_candidates(const struct search *search, const struct node *node,
			     const struct vec *candidates)
{
	const struct event *problem;
	const struct link *link;
	const struct path *path;
	struct score *score;

	vec_for_each(path, &node->paths) {
		score = penalty_of(search, candidates, path->ends[0], path->ends[1]);
		if (score)
			score_pair(score, path);
	}
	vec_for_each(problem, &node->problems) {
		score_problem(search, node, candidates, problem);
		score_nic_problem(search, node, candidates, problem);
	}

	/* A cable between GPUs matters only to a job that has both. */
	node_for_each_link(link, node) {
		bool cable = link->peer && link->peer->record.kind == GPULINK_KIND_GPU;

		if (link->health == LINK_OK || link->health == LINK_UNUSED)
			continue;
		score = penalty_of(search, candidates, link->device,
				   cable ? link->peer : link->device);
		if (!score)
			continue;
		score->of[FAULTS]++;
		if (link_reputation_health(node, link) == HEALTH_CRITICAL)
			score->of[UNRELIABLE] = 1;
	}
}

/* Starts from @first, and adds the GPU with the least penalty until there are enough. */
static struct choice grow_greedily(const struct search *search, unsigned int first)
{
	struct score joining[GL_MAX_DEVICES];
	bool taken[GL_MAX_DEVICES] = {};
	struct choice choice = {};
	unsigned int next = first;

	for (unsigned int i = 0; i < search->candidates; i++)
		joining[i] = *penalty(search, i, i);
	for (unsigned int size = 0; size < search->wanted; size++) {
		unsigned int last = next;

		taken[last] = true;
		score_add(&choice.score, &joining[last]);
		for (unsigned int i = 0; i < search->candidates; i++) {
			if (taken[i])
				continue;
			score_add(&joining[i], penalty(search, last, i));
			if (taken[next] || score_compare(&joining[i], &joining[next]) < 0)
				next = i;
		}
	}
	for (unsigned int i = 0; i < search->candidates; i++)
		if (taken[i])
			choice.members[choice.count++] = i;
	return choice;
}

/* Gives the exhaustive search its first bound, and a result in case it hits WORK_LIMIT. */
static void search_greedily(struct search *search)
{
	for (unsigned int first = 0; first < search->candidates; first++) {
		struct choice choice = grow_greedily(search, first);

		if (!first || score_compare(&choice.score, &search->best.score) < 0)
			search->best = choice;
	}
}

static void search_exhaustively(struct search *search)
{
	struct score scores[GL_MAX_DEVICES + 1] = {};
	unsigned int size = 0, next = 0;
	u8 members[GL_MAX_DEVICES];
	/* The first tie with the greedy result replaces it, to prefer lower addresses. */
	int worst_kept = 0;

	for (unsigned int work = 0; work < WORK_LIMIT;) {
		struct score *score = &scores[size + 1];

		if (search->candidates - next < search->wanted - size) {
			if (!size)
				return;
			next = members[--size] + 1;
			continue;
		}
		members[size] = next++;
		*score = scores[size];
		for (unsigned int i = 0; i <= size; i++, work++)
			score_add(score, penalty(search, members[i], members[size]));

		if (score_compare(score, &search->best.score) > worst_kept)
			continue;
		if (size + 1 < search->wanted) {
			size++;
			continue;
		}
		search->best.score = *score;
		memcpy(search->best.members, members, search->wanted);
		worst_kept = -1;
	}
}

void place(const struct node *node, const struct vec *candidates, unsigned int count,
	   struct vec *chosen)
{
	_cleanup_(freep) struct score *penalties =
		must(calloc((size_t)candidates->count * candidates->count, sizeof(struct score)));
	struct search search = { candidates->count, count, penalties, {} };

	score_candidates(&search, node, candidates);
	search_greedily(&search);
	search_exhaustively(&search);
	for (unsigned int i = 0; i < search.best.count; i++)
		vec_append(chosen, candidates->items[search.best.members[i]]);
}
