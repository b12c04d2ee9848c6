/* SPDX-License-Identifier: MIT */
/*
 * Bytes that are added at one end and dropped at the other, in blocks. All that
 * it holds can be lent in constant time: a block that is dropped meanwhile
 * stays until the loan has passed it. The caller locks, but not to read a loan or
 * to repay it: a borrower that lost its CPU with the lock would hold up the rest.
 */
#ifndef PROF_SINK_TAPE_H
#define PROF_SINK_TAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

struct prof_block;
STAILQ_HEAD(prof_blocks, prof_block);

/* A place on a tape. Positions run freely. */
struct prof_spot {
	struct prof_block *block;
	uint64_t at;
};

struct prof_loan {
	LIST_ENTRY(prof_loan) link;
	struct prof_spot head; /* the borrower's */
	uint64_t repaid; /* up to here */
	uint64_t end;
};

struct prof_tape {
	size_t block_size;
	struct prof_spot head; /* the oldest byte */
	struct prof_spot tail; /* its block has room for the next one */
	struct prof_block *spares;
	size_t nr_spares;

	LIST_HEAD(, prof_loan) loans;
	struct prof_blocks lent; /* dropped while on loan, in that order */
};

/* These two return false with no memory. */
bool prof_tape_init(struct prof_tape *tape, size_t block_size);
bool prof_tape_reserve(struct prof_tape *tape, size_t size);

/* Nothing may be on loan. It takes a tape that is only zeroed too. */
void prof_tape_free(struct prof_tape *tape);

/* Room must have been reserved. */
void prof_tape_add(struct prof_tape *tape, const void *data, size_t size);
void prof_tape_drop(struct prof_tape *tape, size_t size);

/* The first of @size bytes that lie together, and how many. Moves past them. */
size_t prof_spot_next(struct prof_spot *spot, size_t size, const void **data);

/* Moves past @size bytes, and copies them if @to is not null. */
void prof_spot_read(struct prof_spot *spot, void *to, size_t size);

void prof_tape_lend(struct prof_tape *tape, struct prof_loan *loan);

/* Gives the first @size bytes of a loan back. */
void prof_tape_repay(struct prof_loan *loan, size_t size);

/* Ends a loan. Returns the blocks that are not needed, to be freed unlocked. */
struct prof_block *prof_tape_settle(struct prof_tape *tape,
				    struct prof_loan *loan);
void prof_blocks_free(struct prof_block *blocks);

#endif /* PROF_SINK_TAPE_H */
