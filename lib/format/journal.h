/* SPDX-License-Identifier: MIT */
/*
 * What salvage needs to make sense of a stream, kept in the stream's memory.
 * Its writer may be killed between any two stores. The caller locks.
 */
#ifndef PROF_FORMAT_JOURNAL_H
#define PROF_FORMAT_JOURNAL_H

#include "format/encode.h"

#define PROF_JOURNAL_MAGIC 0x314a5250U /* "PRJ1" */
#define PROF_JOURNAL_CLOCKS 16U

struct prof_journal_run {
	uint64_t run;
	uint64_t serial;
	uint64_t begin_ns;
	uint32_t token;
	uint32_t kinds;
	uint32_t check;
	uint32_t ended; /* its ledger has gone to the sink */
};

struct prof_journal_clock {
	struct prof_clock_pair pair;
	uint32_t check;
	uint32_t reserved;
};

/* Chunks follow: the stream's, then names for as long as they fit. */
struct prof_journal_page {
	uint32_t magic;
	uint32_t used; /* bytes of whole chunks */
	struct prof_journal_run run[PROF_MAX_RUNS]; /* by the token's slot */
	/* The first pair, then the latest ones, round and round. */
	struct prof_journal_clock clock[PROF_JOURNAL_CLOCKS];
};

/* Private, so that nothing is read back from shared memory. */
struct prof_journal {
	struct prof_journal_page *page;
	size_t room;
	size_t used;
	uint64_t clocks;
	uint64_t serial[PROF_MAX_RUNS];
};

int prof_journal_init(struct prof_journal *journal, void *memory, size_t size,
		      const struct prof_bytes *stream);
/* False if there is no room. */
bool prof_journal_add(struct prof_journal *journal,
		      const struct prof_bytes *chunk);
/* Forgets the chunks past the first @used bytes. */
void prof_journal_rewind(struct prof_journal *journal, size_t used);
void prof_journal_clock(struct prof_journal *journal,
			const struct prof_clock_pair *pair);
void prof_journal_run_begin(struct prof_journal *journal,
			    const struct prof_journal_run *run);
void prof_journal_run_end(struct prof_journal *journal, uint64_t serial);

#endif /* PROF_FORMAT_JOURNAL_H */
