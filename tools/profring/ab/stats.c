// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>

#include "ab/stats.h"
#include "cli.h"

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

double ab_median(double *values, size_t count)
{
	if (!count)
		return NAN;
	qsort(values, count, sizeof(*values), compare);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* The 97.5th percentile of Student's t. */
static double t_quantile(size_t freedom)
{
	static const double few[] = { 12.706, 4.303, 3.182, 2.776, 2.571,
				      2.447,  2.365, 2.306, 2.262 };
	const double z = 1.959964, n = (double)freedom;

	if (freedom <= ARRAY_SIZE(few))
		return few[freedom - 1];
	/* The expansion in 1 / n is good to 0.2% from here on. */
	return z + (pow(z, 3) + z) / (4 * n) +
	       (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / (96 * n * n);
}

/* Logarithms make a slowdown and a speedup of the same factor weigh alike. */
struct ab_ratio ab_paired_ratio(const double *arm, const double *over,
				size_t count)
{
	struct ab_ratio result = { NAN, NAN, NAN };
	double mean = 0, squares = 0, margin, n = (double)count;
	size_t i;

	for (i = 0; i < count; i++) {
		if (!(arm[i] > 0 && over[i] > 0))
			return result;
		mean += log(arm[i] / over[i]) / n;
	}
	if (count)
		result.ratio = exp(mean);
	if (count < 2)
		return result;
	for (i = 0; i < count; i++)
		squares += pow(log(arm[i] / over[i]) - mean, 2);
	margin = t_quantile(count - 1) * sqrt(squares / (n - 1) / n);
	result.low = exp(mean - margin);
	result.high = exp(mean + margin);
	return result;
}
