// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "sink/tape.h"

#define KEPT_SPARES 2U

struct prof_block {
	struct prof_block *next;
	uint64_t start;
	uint64_t end;
	uint32_t loans; /* once it has been dropped: that have yet to pass it */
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
	block->loans = 0;
	tape->tail.block = block;
	return block;
}

bool prof_tape_reserve(struct prof_tape *tape, size_t size)
{
	size_t room = tape->tail.block ? tape->tail.block->end - tape->tail.at :
					 0;

	while (room + tape->nr_spares * tape->block_size <= size) {
		struct prof_block *block =
			malloc(sizeof(*block) + tape->block_size);

		if (!block)
			return false;
		keep_spare(tape, block);
	}
	return true;
}

bool prof_tape_init(struct prof_tape *tape, size_t block_size)
{
	*tape = (struct prof_tape){ .block_size = block_size };
	if (!prof_tape_reserve(tape, 0))
		return false;
	tape->head.block = start_block(tape);
	return true;
}

static void free_blocks(struct prof_block *block)
{
	for (struct prof_block *next; block; block = next) {
		next = block->next;
		free(block);
	}
}

void prof_tape_free(struct prof_tape *tape)
{
	free_blocks(tape->head.block);
	free_blocks(tape->spares);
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

static void let_go(struct prof_tape *tape, struct prof_block *block)
{
	const struct prof_loan *loan;

	LIST_FOREACH(loan, &tape->loans, link)
		block->loans += loan->head.at < MIN(loan->end, block->end) &&
				loan->end > block->start;
	if (!block->loans)
		keep_spare(tape, block);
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
	loan->end = tape->tail.at;
	LIST_INSERT_HEAD(&tape->loans, loan, link);
}

void prof_tape_repay(struct prof_tape *tape, struct prof_loan *loan,
		     size_t size)
{
	const void *data;

	while (size) {
		struct prof_block *block = loan->head.block;

		size -= prof_spot_next(&loan->head, size, &data);
		if (loan->head.at == MIN(loan->end, block->end) &&
		    block->loans && !--block->loans)
			keep_spare(tape, block);
	}
}

void prof_tape_settle(struct prof_loan *loan)
{
	LIST_REMOVE(loan, link);
}

void *prof_tape_shed(struct prof_tape *tape)
{
	return tape->nr_spares > KEPT_SPARES ? take_spare(tape) : NULL;
}
