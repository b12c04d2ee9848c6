/* SPDX-License-Identifier: MIT */
/*
 * Bytes that are added at one end and dropped at the other, in blocks. All that
 * it holds can be lent in constant time: a block that is dropped meanwhile
 * stays until the loan has passed it. The caller locks, but for reading a loan.
 */
#ifndef PROF_SINK_TAPE_H
#define PROF_SINK_TAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

struct prof_block;

/* A place on a tape. Positions run freely. */
struct prof_spot {
	struct prof_block *block;
	uint64_t at;
};

struct prof_loan {
	LIST_ENTRY(prof_loan) link;
	struct prof_spot head;
	uint64_t end;
};

struct prof_tape {
	size_t block_size;
	struct prof_spot head; /* the oldest byte */
	struct prof_spot tail; /* its block has room for the next one */
	struct prof_block *spares;
	size_t nr_spares;
	LIST_HEAD(, prof_loan) loans;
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
void prof_tape_repay(struct prof_tape *tape, struct prof_loan *loan,
		     size_t size);

/* Ends a loan that has been repaid. */
void prof_tape_settle(struct prof_loan *loan);

/* Takes a spare block that is not needed, for the caller to free() unlocked. */
void *prof_tape_shed(struct prof_tape *tape);

#endif /* PROF_SINK_TAPE_H */
