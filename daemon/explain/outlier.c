// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Errors come in bursts, and healthy links differ, so no fixed distribution fits their counts. The
 * bar is set from the siblings' own scatter instead. docs/suspects.md has the method.
 */
#include <math.h>
#include <stdlib.h>

#include "explain/outlier.h"

/* The tolerance weighs as much as this many siblings. */
#define PRIOR_WEIGHT 6
/* The tail is measured on the highest counts, and taken to fall exponentially. */
#define TAIL_COUNTS 24U
#define TAIL_LENGTHS 11
#define DEVIATIONS 3.8
/* What a single sibling adds to the bar, and to the least count. */
#define FEW_SIBLINGS_MARGIN 0.3
#define FEW_SIBLINGS_LEAST_MARGIN 0.5
/* Outliers are set apart from the rest by at least this factor. */
#define GAP 1.5

static int compare_numbers(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

void sort_numbers(double *numbers, unsigned int count)
{
	qsort(numbers, count, sizeof(*numbers), compare_numbers);
}

/* How far above @level the higher half of healthy counts is assumed to lie, on average. */
static double assumed_scatter(double level, const struct tolerance *tolerance)
{
	double burst = tolerance->least / TAIL_LENGTHS;

	return hypot(tolerance->spread * level, sqrt(burst * (level + burst)));
}

double plain_bar(double expected, const struct tolerance *tolerance)
{
	return fmax(tolerance->ratio * expected,
		    expected + TAIL_LENGTHS * assumed_scatter(expected, tolerance));
}

/* Allows for bursts. */
static double tail_bar(const double *sorted, unsigned int count, double lengths,
		       const struct tolerance *tolerance)
{
	unsigned int tail = min(count / 2, TAIL_COUNTS);
	double foot = sorted[count - 1 - tail];
	double sum = PRIOR_WEIGHT * assumed_scatter(sorted[count / 2], tolerance);

	for (unsigned int i = count - tail; i < count; i++)
		sum += sorted[i] - foot;
	return foot + lengths * sum / (tail + PRIOR_WEIGHT);
}

/* Allows for healthy rates that differ by orders of magnitude. Low counts say nothing of that. */
static double spread_bar(const double *sorted, unsigned int count,
			 const struct tolerance *tolerance)
{
	double shift = tolerance->least / 4, middle = log(sorted[count / 2] + shift);
	double squares = PRIOR_WEIGHT * pow(tolerance->spread, 2);
	unsigned int higher = count - count / 2 - 1;

	for (unsigned int i = count - higher; i < count; i++)
		squares += pow(log(sorted[i] + shift) - middle, 2);
	return exp(middle + DEVIATIONS * sqrt(squares / (higher + PRIOR_WEIGHT))) - shift;
}

static double bar_above(const double *sorted, unsigned int count, double lengths,
			const struct tolerance *tolerance)
{
	double bar = tolerance->ratio * sorted[count / 2];

	bar = fmax(bar, tail_bar(sorted, count, lengths, tolerance));
	bar = fmax(bar, spread_bar(sorted, count, tolerance));
	/* One or two siblings may all be lucky. */
	return fmax(bar * (1 + FEW_SIBLINGS_MARGIN / count),
		    tolerance->least * (1 + FEW_SIBLINGS_LEAST_MARGIN / count));
}

/* The more parts stand out at once, the likelier they are just another sort. 0: too many. */
static double crowd_factor(unsigned int healthy, unsigned int all)
{
	unsigned int outliers = all - healthy;

	if (outliers == 1 || 3 * outliers <= all)
		return 1;
	if (2 * outliers <= all)
		return 2;
	return healthy >= 2 && 4 * healthy >= all ? 20 : 0;
}

/* Spares nearly all parts the sorting. The middle of the healthy must be far below @value. */
static bool may_stand_out(double value, const double *others, unsigned int count,
			  const struct tolerance *tolerance)
{
	double near = value / tolerance->ratio, far = near / 20;
	unsigned int below = 0, far_below = 0;

	for (unsigned int i = 0; i < count; i++) {
		below += others[i] <= near;
		far_below += others[i] <= far;
	}
	return value >= tolerance->least && (4 * below > count || 8 * far_below > count);
}

double outlier_excess(double value, double *others, unsigned int count, unsigned int population,
		      const struct tolerance *tolerance)
{
	double lengths, excess = 0;

	if (!count || !may_stand_out(value, others, count, tolerance))
		return 0;
	lengths = TAIL_LENGTHS + log((double)max(population, count + 1) / (count + 1));
	sort_numbers(others, count);

	/* Outliers would hide each other, so each gap is tried as the end of the healthy ones. */
	for (unsigned int healthy = count; healthy; healthy--) {
		double lowest = healthy < count ? fmin(value, others[healthy]) : value;
		double factor = crowd_factor(healthy, count + 1), bar;

		if (!factor || lowest < tolerance->least)
			break;
		if (lowest < GAP * others[healthy - 1])
			continue;
		bar = factor * bar_above(others, healthy, lengths, tolerance);
		if (lowest >= bar)
			excess = fmax(excess, value / bar);
	}
	return excess;
}
