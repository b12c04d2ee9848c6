/* SPDX-License-Identifier: MIT */
/* The arithmetic: a tiled matrix, and the four kernels that factorise it. */
#ifndef SAMPLE_MATRIX_H
#define SAMPLE_MATRIX_H

#include <stddef.h>
#include <stdint.h>

enum function {
	POTRF,
	TRSM,
	SYRK,
	GEMM,
	FUNCTIONS
};

#define MAX_ARGS 3

struct kernel {
	const char *name;
	unsigned int args;
	/* Reads all of its tiles, and updates the last. */
	void (*run)(double *const *tile, size_t size);
};

extern const struct kernel kernels[FUNCTIONS];

#define NO_TASK UINT64_MAX

struct tile {
	double *values; /* row-major */
	uint64_t writer; /* the last task submitted that updates it */
};

/* The tiles on and below the diagonal of a symmetric matrix, row by row. */
struct matrix {
	size_t tiles; /* along one side */
	size_t size; /* likewise, of a tile */
	struct tile *tile;
	double *values;
	size_t nr_values;
};

int matrix_init(struct matrix *matrix, size_t tiles, size_t size);
void matrix_free(struct matrix *matrix);

static inline struct tile *matrix_tile(const struct matrix *matrix, size_t row,
				       size_t column)
{
	return &matrix->tile[row * (row + 1) / 2 + column];
}

/* Fills in the same positive definite matrix each time. */
void matrix_fill(struct matrix *matrix);

/* The relative error of the matrix as the Cholesky factor of that one. */
double matrix_residual(const struct matrix *matrix);

#endif
