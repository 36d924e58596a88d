/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#pragma once

#include "judge/proof.h"
#include "model/problems.h"
#include "verify/trial.h"

#define GB(bytes) ((double)(bytes) / 1e9)

/* From best to worst. */
enum result {
	RESULT_PASS,
	RESULT_SKIPPED,
	RESULT_INCOMPLETE,
	RESULT_FAIL,
};

struct outcome {
	enum result result;
	char *why;	/* the first reason for that result; NULL for a pass */
	bool critical;	/* of a failure */
	bool disproved; /* the trial found the fault itself, and not in a problem */
	enum disproof disproof;
};

/* A device or a link on trial. It is found by its id, since the model may be rebuilt meanwhile. */
struct entrant {
	char id[SUBJECT_SIZE];
	struct outcome outcome;
	u64 first[GL_COUNTERS]; /* its totals at the first reading, or GL_ABSENT */
	bool loaded;		/* it has carried enough to prove it */

	/* Of a device */
	char board[GL_TEXT_SIZE];
	s64 restarted_ns;
	bool woke; /* it was suspended at first, so it has to resume and its links to train */
	struct vec links, copies; /* those of the trial that are its own */

	/* Of a link */
	bool seen_at_rate, seen_below_rate;
	s64 busy_ns, fast_ns, slow_ns; /* the last load, and the time under load at each speed */
};

enum route {
	ROUTE_HOST,
	ROUTE_DIRECT,
	ROUTE_SWITCHED,
	ROUTE_FORWARDED, /* by other GPUs */
	ROUTE_OUTSIDE,	 /* not over the fabric */
};

/* A copy of the built-in load. The host is the empty id. */
struct copy {
	char from[GL_ID_SIZE], to[GL_ID_SIZE];
	enum route route;
	u32 products[2], distance; /* the lower product first */
	u64 expected, least;	   /* bytes a second; 0 if the topology promises nothing */
	u64 measured;
	bool divided; /* an end is one partition of a GPU, which may be too small to fill a link */
	json_object *report;
	struct outcome outcome;
};

/* A part that made the trial fail. The results of others may only follow from it. */
struct blame {
	char subject[SUBJECT_SIZE];
	char why[MESSAGE_SIZE];
	char reason[GL_TEXT_SIZE];
	bool critical;
	bool named;   /* in the record, which has only the worst reason of each part */
	bool latches; /* with @disproof, since no open problem would keep the node from being ok */
	enum disproof disproof;
};

struct trial {
	bool whole_node;
	s64 begun_ns;
	u64 begun_sequence, noted_sequence;
	char store_id[GL_TEXT_SIZE];
	struct vec devices, links; /* entrants */
	struct vec copies;
	struct vec problems; /* that it has seen, less those that follow from others */
	struct vec effects;  /* those that follow */
	struct vec blames;
	json_object *named;  /* for each subject, the index of the blame that names it */
	struct outcome node; /* of what belongs to no part, and at the end of the whole trial */

	/* Known at the end */
	bool built_in, load_done;
	bool recounted; /* its readings were taken on demand, as root's are */
};

/* Each keeps an earlier outcome that is as bad. */
__printf(3, 4) void outcome_set(struct outcome *outcome, enum result result, const char *format,
				...);
__printf(3, 4) void outcome_disprove(struct outcome *outcome, enum disproof disproof,
				     const char *format, ...);
bool outcome_fail(struct outcome *outcome, bool critical, const char *why);
#define doubt(outcome, ...) outcome_set(outcome, RESULT_INCOMPLETE, __VA_ARGS__)

/* The reason, as a sentence that names the part @what. */
void outcome_sentence(const struct outcome *outcome, const char *what, char text[MESSAGE_SIZE]);

struct entrant *entrant_find(const struct vec *entrants, const char *id);
/* GL_ABSENT unless the counter was there at both readings. */
u64 entrant_growth(const struct entrant *entrant, const struct counters *counters,
		   unsigned int counter);

/* scope.c */
void scope_choose(struct trial *trial, const struct node *node, const struct vec *gpus);
bool scope_has_gpu(const struct trial *trial, const struct device *device);
bool scope_has_subject(const struct trial *trial, const struct node *node, const char *subject);
/* Fails the device or the link that @subject is, with each other end or copy of that link. */
void scope_fail_subject(struct trial *trial, const struct node *node, const char *subject,
			bool critical, const char *why);
/* Doubts the trial if a part has turned up that it would have covered. */
void scope_check_newcomers(struct trial *trial, const struct node *node);

/* copy.c */
const char *copy_end_name(const char *id);
const char *copy_name(const struct node *node, const struct copy *copy, char name[MESSAGE_SIZE]);
bool copy_involves(const struct copy *copy, const char *id);
/* It uses only links of its two GPUs to the fabric. */
bool copy_has_own_links(const struct copy *copy);
bool copy_crosses(const struct copy *copy, const struct link *link);

/* load.c */
bool load_ended(json_object *load, const char *outcome);
/* A string of the load or of one of its items, made printable. Empty if it is absent. */
const char *load_text(json_object *object, const char *key, char text[MESSAGE_SIZE]);
json_object *load_item(json_object *load, const char *key, size_t index);

void plan_copies(struct trial *trial, const struct node *node);

/* The steps of the verdict, in order. The first also runs after each round of the judge. */
void check_states(struct trial *trial, const struct node *node, bool last);
void check_freshness(struct trial *trial, const struct node *node, s64 asked_ns);
void check_rates(struct trial *trial, const struct node *node);
void check_errors(struct trial *trial, const struct node *node);
void check_copies(struct trial *trial, json_object *load);
void check_traffic(struct trial *trial, const struct node *node);
void check_unmeasured(const struct trial *trial, const struct node *node);
void blame_parts(struct trial *trial, const struct node *node);
void apply_result(const struct trial *trial, struct node *node);
json_object *trial_record(const struct trial *trial, const struct node *node, json_object *load,
			  bool recorded);

/* Whether the counter grows by a drop, a recovery or an error. */
bool counter_is_fault(unsigned int counter);
/* The value that three quarters of @values do not exceed. Sorts them. */
u64 upper_quartile(u64 *values, unsigned int count);
