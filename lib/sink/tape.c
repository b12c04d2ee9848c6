// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/atomic.h"
#include "sink/tape.h"

#define KEPT_SPARES 2U

struct prof_block {
	struct prof_block *next;
	uint64_t start;
	uint64_t end;

	STAILQ_ENTRY(prof_block) link; /* among the lent */
	uint8_t data[];
};

static void keep_spare(struct prof_tape *tape, struct prof_block *block)
{
	block->next = tape->spares;
	tape->spares = block;
	tape->nr_spares++;
}

static struct prof_block *take_spare(struct prof_tape *tape)
{
	struct prof_block *block = tape->spares;

	tape->spares = block->next;
	tape->nr_spares--;
	return block;
}

static struct prof_block *start_block(struct prof_tape *tape)
{
	struct prof_block *block = take_spare(tape);

	block->next = NULL;
	block->start = tape->tail.at;
	block->end = block->start + tape->block_size;
	tape->tail.block = block;
	return block;
}

static bool is_on_loan(const struct prof_tape *tape,
		       const struct prof_block *block)
{
	const struct prof_loan *loan;

	LIST_FOREACH(loan, &tape->loans, link)
		if (loan->end > block->start &&
		    prof_get_acquire(&loan->repaid) <
			    MIN(loan->end, block->end))
			return true;
	return false;
}

static void let_go(struct prof_tape *tape, struct prof_block *block)
{
	if (is_on_loan(tape, block))
		STAILQ_INSERT_TAIL(&tape->lent, block, link);
	else
		keep_spare(tape, block);
}

/* A block that has been repaid, or else a new one. */
static struct prof_block *find_block(struct prof_tape *tape)
{
	struct prof_block *block = STAILQ_FIRST(&tape->lent);

	if (!block || is_on_loan(tape, block))
		return malloc(sizeof(*block) + tape->block_size);
	STAILQ_REMOVE_HEAD(&tape->lent, link);
	return block;
}

bool prof_tape_reserve(struct prof_tape *tape, size_t size)
{
	size_t room = tape->tail.block ? tape->tail.block->end - tape->tail.at :
					 0;

	while (room + tape->nr_spares * tape->block_size <= size) {
		struct prof_block *block = find_block(tape);

		if (!block)
			return false;
		keep_spare(tape, block);
	}
	return true;
}

bool prof_tape_init(struct prof_tape *tape, size_t block_size)
{
	*tape = (struct prof_tape){ .block_size = block_size };
	STAILQ_INIT(&tape->lent);
	if (!prof_tape_reserve(tape, 0))
		return false;
	tape->head.block = start_block(tape);
	return true;
}

void prof_blocks_free(struct prof_block *block)
{
	for (struct prof_block *next; block; block = next) {
		next = block->next;
		free(block);
	}
}

void prof_tape_free(struct prof_tape *tape)
{
	prof_blocks_free(tape->head.block);
	prof_blocks_free(tape->spares);
}

void prof_tape_add(struct prof_tape *tape, const void *data, size_t size)
{
	while (size) {
		struct prof_block *block = tape->tail.block;
		size_t part = MIN(size, block->end - tape->tail.at);

		memcpy(block->data + (tape->tail.at - block->start), data,
		       part);
		data = (const uint8_t *)data + part;
		size -= part;
		tape->tail.at += part;
		if (tape->tail.at == block->end)
			block->next = start_block(tape);
	}
}

size_t prof_spot_next(struct prof_spot *spot, size_t size, const void **data)
{
	struct prof_block *block = spot->block;

	size = MIN(size, block->end - spot->at);
	*data = block->data + (spot->at - block->start);
	spot->at += size;
	if (spot->at == block->end)
		spot->block = block->next;
	return size;
}

void prof_spot_read(struct prof_spot *spot, void *to, size_t size)
{
	const void *data;

	for (size_t done = 0, part; done < size; done += part) {
		part = prof_spot_next(spot, size - done, &data);
		if (to)
			memcpy((uint8_t *)to + done, data, part);
	}
}

void prof_tape_drop(struct prof_tape *tape, size_t size)
{
	const void *data;

	while (size) {
		struct prof_block *block = tape->head.block;

		size -= prof_spot_next(&tape->head, size, &data);
		if (tape->head.block != block)
			let_go(tape, block);
	}
}

void prof_tape_lend(struct prof_tape *tape, struct prof_loan *loan)
{
	loan->head = tape->head;
	loan->repaid = tape->head.at;
	loan->end = tape->tail.at;
	LIST_INSERT_HEAD(&tape->loans, loan, link);
}

void prof_tape_repay(struct prof_loan *loan, size_t size)
{
	prof_spot_read(&loan->head, NULL, size);
	prof_set_release(&loan->repaid, loan->head.at);
}

struct prof_block *prof_tape_settle(struct prof_tape *tape,
				    struct prof_loan *loan)
{
	struct prof_block *block = STAILQ_FIRST(&tape->lent), *next;
	struct prof_block *surplus = NULL;

	LIST_REMOVE(loan, link);
	STAILQ_INIT(&tape->lent);
	for (; block; block = next) {
		next = STAILQ_NEXT(block, link);
		let_go(tape, block);
	}
	while (tape->nr_spares > KEPT_SPARES) {
		block = take_spare(tape);
		block->next = surplus;
		surplus = block;
	}
	return surplus;
}
