/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The lists of links and top. A row is a JSON object for a link or a device, with sums of its
 * counters under keys such as "errors", or "new_errors" for what has grown.
 */
#pragma once

#include "ctl/sections/sections.h"

/* sums.c */

/* Of @values, which maps the names of @part's counters to numbers. */
void row_add_sums(json_object *row, bool as_new, json_object *part, json_object *values);
/* Its errors, drops or congestion */
bool row_grew(json_object *row);
/* The keys of congestion that any of the rows has, or all if @rows is NULL. Ends with NULL. */
const char *const *congestion_keys(const struct vec *rows);
void add_sum_columns(struct table *table, const char *const *keys);
/* Shows the growth if the row has that. */
void add_sum_cells(struct table *table, json_object *row, const char *const *keys);

/* rows.c */

struct list_options {
	const char *by, *sort;
	bool all, faulty, grew;
	struct vec types;

	bool live;     /* the rows have rates */
	bool unfolded; /* unless @by says otherwise */
	/* Returns a new row for a link, or for a device's own counters. */
	json_object *(*measure)(const struct view *view, json_object *part, void *context);
	void *context;
};

struct list {
	struct vec rows;
	bool folded;
	unsigned int links;   /* how many an unfolded list has */
	unsigned int devices; /* how many a folded list covers */
	unsigned int excused; /* links of GPUs that are expected, but unused for now */
	unsigned int hidden;  /* for lack of @all */
	struct vec faulty; /* the chosen links that are at fault, whether they have a row or not */
	unsigned int saturated; /* the links with a counter that is stuck at its maximum */
	json_object *pool;	/* owns the rows */
};

/* These return the exit status. */
int list_check_options(const struct list_options *options);
int list_make(struct list *list, const struct view *view, char **names,
	      const struct list_options *options);
void list_release(struct list *list);
/* Takes the links of the first @count rows out of @faulty. */
void list_forget_shown(struct list *list, unsigned int count);
/* "20 devices", "3 links and 1 device". @noun is for the links. */
const char *list_count_text(const struct list *list, const char *noun);
const char *saturation_text(const struct list *list);
/* "failed: GPU3/nvlink0 to nvlink17; degraded: mlx5_2/rdma1" */
const char *links_by_health(const struct view *view, const struct vec *links);

/* order.c */

/* Higher is worse. Takes the words for links and for devices alike. */
int health_rank(json_object *row);
int check_sort_key(const char *name, bool live);
/* Keeps the order of rows that are equal. Without a @name, whatever needs attention is first. */
void sort_rows(struct vec *rows, const char *name);

/* fold.c */

bool link_works(json_object *link);
/* The busier direction's share of the bandwidth, if both are known */
void row_add_share(json_object *row);
json_object *device_row(const struct view *view, json_object *device);
/* @measured is the row of one of the device's links, or of its own counters. */
void device_row_add(json_object *row, json_object *measured);
/* The devices of a kind other than GPU and NIC share a row, unless one has trouble of its own. */
void group_device_rows(struct vec *rows);
void add_device_cells(struct table *table, json_object *row);
#define DEVICE_COLUMNS "DEVICE", "NAME", "HEALTH", ">UP"

/* links.c */

/* With sums of @values, which are the part's counters or their growth. */
json_object *plain_row(json_object *part, json_object *values);

struct link_columns {
	bool drops, lanes;
	const char *const *congestion;
};

void print_link_rows(const struct vec *rows, struct link_columns columns);
