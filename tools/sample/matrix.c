// SPDX-License-Identifier: MIT
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "matrix.h"

static double dot(const double *a, const double *b, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += a[i] * b[i];
	return sum;
}

/* A = L, where L L' = A. */
static void potrf(double *const *tile, size_t n)
{
	double *a = tile[0];

	for (size_t i = 0; i < n; i++) {
		for (size_t j = 0; j <= i; j++) {
			double x = a[i * n + j] - dot(&a[i * n], &a[j * n], j);

			a[i * n + j] = i == j ? sqrt(x) : x / a[j * n + j];
		}
		for (size_t j = i + 1; j < n; j++)
			a[i * n + j] = 0;
	}
}

/* B = B / L' */
static void trsm(double *const *tile, size_t n)
{
	const double *l = tile[0];
	double *b = tile[1];

	for (size_t i = 0; i < n; i++)
		for (size_t j = 0; j < n; j++)
			b[i * n + j] =
				(b[i * n + j] - dot(&b[i * n], &l[j * n], j)) /
				l[j * n + j];
}

/* C -= A A', on and below the diagonal. */
static void syrk(double *const *tile, size_t n)
{
	const double *a = tile[0];
	double *c = tile[1];

	for (size_t i = 0; i < n; i++)
		for (size_t j = 0; j <= i; j++)
			c[i * n + j] -= dot(&a[i * n], &a[j * n], n);
}

/* C -= A B' */
static void gemm(double *const *tile, size_t n)
{
	const double *a = tile[0], *b = tile[1];
	double *c = tile[2];

	for (size_t i = 0; i < n; i++)
		for (size_t j = 0; j < n; j++)
			c[i * n + j] -= dot(&a[i * n], &b[j * n], n);
}

const struct kernel kernels[FUNCTIONS] = {
	[POTRF] = { "potrf", 1, potrf },
	[TRSM] = { "trsm", 2, trsm },
	[SYRK] = { "syrk", 2, syrk },
	[GEMM] = { "gemm", 3, gemm },
};

int matrix_init(struct matrix *matrix, size_t tiles, size_t size)
{
	size_t count = tiles * (tiles + 1) / 2;

	matrix->tiles = tiles;
	matrix->size = size;
	matrix->nr_values = count * size * size;
	matrix->tile = calloc(count, sizeof(*matrix->tile));
	matrix->values = calloc(matrix->nr_values, sizeof(double));
	if (!matrix->tile || !matrix->values) {
		matrix_free(matrix);
		return -ENOMEM;
	}
	for (size_t i = 0; i < count; i++)
		matrix->tile[i].values = &matrix->values[i * size * size];
	return 0;
}

void matrix_free(struct matrix *matrix)
{
	free(matrix->values);
	free(matrix->tile);
}

/* Noise in (0, 1], under a diagonal that outweighs each row. */
static double original(size_t order, size_t i, size_t j)
{
	uint32_t hash = (uint32_t)(i * j + i + j + 1) * 0x9e3779b1U;

	return ((hash >> 16) + 1) / 65536.0 + (i == j ? (double)order : 0);
}

void matrix_fill(struct matrix *matrix)
{
	size_t n = matrix->size, order = matrix->tiles * n;

	for (size_t row = 0; row < matrix->tiles; row++) {
		for (size_t column = 0; column <= row; column++) {
			struct tile *tile = matrix_tile(matrix, row, column);
			double *value = tile->values;

			tile->writer = NO_TASK;
			for (size_t i = 0; i < n; i++)
				for (size_t j = 0; j < n; j++)
					*value++ = original(order, row * n + i,
							    column * n + j);
		}
	}
}

/* The part of row @i that lies in the tiles of @column. */
static const double *row_part(const struct matrix *matrix, size_t i,
			      size_t column)
{
	size_t n = matrix->size;

	return &matrix_tile(matrix, i / n, column)->values[i % n * n];
}

/* Compares L (L' x) with A x, for an x of all ones. */
double matrix_residual(const struct matrix *matrix)
{
	size_t n = matrix->size, order = matrix->tiles * n;
	double *sums = n ? calloc(order, sizeof(*sums)) : NULL;
	double error = 0, norm = 0;

	if (!sums)
		return NAN;
	for (size_t i = 0; i < order; i++) {
		for (size_t column = 0; column <= i / n; column++) {
			const double *part = row_part(matrix, i, column);

			for (size_t j = 0; j < n; j++)
				sums[column * n + j] += part[j];
		}
	}
	for (size_t i = 0; i < order; i++) {
		double got = 0, want = 0;

		for (size_t column = 0; column <= i / n; column++)
			got += dot(row_part(matrix, i, column),
				   &sums[column * n], n);
		for (size_t j = 0; j < order; j++)
			want += original(order, i, j);
		error += (got - want) * (got - want);
		norm += want * want;
	}
	free(sums);
	return sqrt(error / norm);
}
