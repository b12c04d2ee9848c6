// SPDX-License-Identifier: MIT
#include <math.h>

#include "analysis/series.h"

#define BATCHES 64U
#define MOST_ALIKE 0.9 /* the correlation of neighbours that is allowed for */
#define MOST_FREEDOM 200

int series_close_batch(struct series *series)
{
	double *sums;

	if (array_push(&series->batches, series->rest))
		return -ENOMEM;
	series->rest = 0;
	if (series->batches.count < BATCHES)
		return 0;
	sums = series->batches.at;
	for (size_t i = 0; i < BATCHES / 2; i++)
		sums[i] = sums[2 * i] + sums[2 * i + 1];
	series->batches.count = BATCHES / 2;
	series->shift++;
	return 0;
}

/*
 * A slow spell lasts for many runs, so these are not independent. Batches are
 * more nearly so, and what correlation they keep counts as having fewer of them.
 */
struct estimate series_estimate(const struct series *series)
{
	double size = (double)(1ULL << series->shift);
	double count = (double)series->batches.count;
	double sum = 0, squares = 0, products = 0, last = 0, alike, worth;
	struct estimate estimate = {};

	array_for_each(batch, &series->batches)
		sum += *batch;
	estimate.mean = (sum + series->rest) / (double)series->count;
	if (count < 2)
		return estimate;
	array_for_each(batch, &series->batches) {
		double distance = (*batch - sum / count) / size;

		squares += distance * distance;
		products += distance * last;
		last = distance;
	}
	alike = squares > 0 ? fmin(fmax(products / squares, 0), MOST_ALIKE) : 0;
	worth = (1 - alike) / (1 + alike);
	estimate.variance =
		squares / (count - 1) * size / (double)series->count / worth;
	estimate.freedom = fmax((count - 1) * worth, fmin(count - 1, 4));
	return estimate;
}

/* The chance that |t| is under sqrt(@freedom) * tan(@angle), as a finite sum. */
static double student_within(unsigned int freedom, double angle)
{
	double cosine = cos(angle), term = freedom % 2 ? cosine : 1, sum = 0;

	for (unsigned int power = freedom % 2; power + 2 <= freedom;
	     power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	sum *= sin(angle);
	return freedom % 2 ? (angle + sum) * M_2_PI : sum;
}

double student_bound(double freedom, double risk)
{
	unsigned int whole = (unsigned int)fmin(fmax(freedom, 1), MOST_FREEDOM);
	double low = 0, high = M_PI_2;

	for (int i = 0; i < 40; i++) {
		double middle = (low + high) / 2;

		if (1 - student_within(whole, middle) > risk)
			low = middle;
		else
			high = middle;
	}
	return sqrt(whole) * tan(low);
}

static int ascending(const void *left, const void *right)
{
	return ORDER(*(const double *)left, *(const double *)right);
}

double median_of(double *values, size_t count)
{
	array_sort_all(values, count, sizeof(*values), ascending);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double deviation_of(double *values, size_t count, double median)
{
	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i] - median);
	return 1.4826 * median_of(values, count);
}
