// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "format/journal.h"

int prof_journal_init(struct prof_journal *journal, void *memory, size_t size,
		      const struct prof_bytes *stream)
{
	size_t need = sizeof(*journal->page) + stream->size;

	if (size < need)
		return prof_fail(-EINVAL,
				 "journal_size is %zu, and these kinds need at least %zu",
				 size, need);
	journal->page = memory;
	journal->room = size - sizeof(*journal->page);
	prof_journal_add(journal, stream);
	__atomic_store_n(&journal->page->magic, PROF_JOURNAL_MAGIC,
			 __ATOMIC_RELEASE);
	return 0;
}

void prof_journal_rewind(struct prof_journal *journal, size_t used)
{
	journal->used = used;
	__atomic_store_n(&journal->page->used, used, __ATOMIC_SEQ_CST);
}

bool prof_journal_add(struct prof_journal *journal,
		      const struct prof_bytes *chunk)
{
	if (chunk->failed || chunk->size > journal->room - journal->used)
		return false;
	memcpy((uint8_t *)&journal->page[1] + journal->used, chunk->data,
	       chunk->size);
	journal->used += chunk->size;
	__atomic_store_n(&journal->page->used, journal->used, __ATOMIC_RELEASE);
	return true;
}

void prof_journal_clock(struct prof_journal *journal,
			const struct prof_clock_pair *pair)
{
	struct prof_journal_clock clock = { .pair = *pair };
	uint64_t n = journal->clocks++;

	clock.check = prof_head_check(&clock);
	journal->page->clock[n ? 1 + n % (PROF_JOURNAL_CLOCKS - 1) : 0] = clock;
}

void prof_journal_run_begin(struct prof_journal *journal,
			    const struct prof_journal_run *run)
{
	uint32_t slot = PROF_TOKEN_SLOT(run->token);
	struct prof_journal_run entry = *run;

	entry.check = prof_head_check(&entry);
	journal->serial[slot] = run->serial;
	journal->page->run[slot] = entry;
}

void prof_journal_run_end(struct prof_journal *journal, uint64_t serial)
{
	uint32_t slot;

	for (slot = 0; slot < PROF_MAX_RUNS; slot++)
		if (journal->serial[slot] == serial)
			journal->page->run[slot].ended = 1;
}
