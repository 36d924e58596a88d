/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Says whether a count is too high to be chance, given the counts of others. */
#pragma once

#include <gpulink/base.h>

/* What is assumed of healthy parts, until enough of them show otherwise. */
struct tolerance {
	double least;  /* a smaller count may be one burst */
	double ratio;  /* they differ by up to this factor */
	double spread; /* the standard deviation of the logarithm of their counts */
};

void sort_numbers(double *numbers, unsigned int count);

/* The count that a part must reach if @expected is its due, and nothing else is known. */
double plain_bar(double expected, const struct tolerance *tolerance);

/*
 * How many times @value is above what chance explains; less than 1 if it is not. @others is a
 * sample of @population parts, and may hold further outliers. It is reordered.
 */
double outlier_excess(double value, double *others, unsigned int count, unsigned int population,
		      const struct tolerance *tolerance);
