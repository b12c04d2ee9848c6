/* SPDX-License-Identifier: MIT */
/* What captures say of themselves: streams, ledgers and damage. */
#ifndef PROFRING_ANALYSIS_SUMMARY_H
#define PROFRING_ANALYSIS_SUMMARY_H

#include "analysis/ledger.h"

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* The verdict's reason, as one line. */
#define HEADLINE_SIZE 256
const char *summary_headline(char buf[HEADLINE_SIZE],
			     const struct prof_reader *reader);

static inline size_t run_index(const struct prof_reader *reader,
			       const struct prof_capture_run *run)
{
	return prof_reader_run_index(reader, run->stream, run->ledger.serial);
}

/* Such as "7", or "7 of stream 1". */
#define RUN_NAME_SIZE 48
const char *run_name(char buf[RUN_NAME_SIZE],
		     const struct prof_capture_run *run);

/* Its "run", "stream_index" and "serial"; and from the last two, its index. */
json_t *run_key_json(const struct prof_capture_run *run);
size_t run_index_of(const struct prof_reader *reader, const json_t *key);

/* An element of "runs", less the analyses. */
json_t *run_json(const struct prof_reader *reader, size_t index);

/* The document of a report, less the runs and the analyses. Takes @losses. */
json_t *summary_json(const struct prof_reader *reader, json_t *losses);

#endif
