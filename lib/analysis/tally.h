/* SPDX-License-Identifier: MIT */
/*
 * What each name cost, over all chosen runs and in each stream. One walk makes
 * it, and only the runs that are open have figures of their own.
 */
#ifndef PROFRING_ANALYSIS_TALLY_H
#define PROFRING_ANALYSIS_TALLY_H

#include "analysis/distribution.h"
#include "analysis/series.h"
#include "analysis/source.h"
#include "base/map.h"

#define TALLY_NAMES 65536U /* from kinds' roles */
#define TALLY_OTHER_NAMES "(other names)"
#define TALLY_LONGEST 10U /* runs of a stream, whose names are remembered */
#define TALLY_SPAN_KIND "span"

enum row_type {
	ROW_DURATION,
	ROW_INSTANT,
	ROW_COUNTER,
	ROW_NOTE,
};

/* Streams number their kinds and names apart, so rows go by the text. */
struct row_key {
	enum row_type type;
	bool of_threads; /* it comes from <profring/spans.h> */
	const char *kind; /* the reader's, or a literal */
	const char *name;
	const char *category; /* empty with none */
};

struct name_row {
	struct row_key key;
	char *whole_name; /* if the key's is cut, and the rest is known */
	bool repeats; /* it covers the time of other rows, and so explains nothing */
	uint64_t count;
	uint64_t unfinished, untimed; /* both left out of the rest */
	uint64_t total_ns, self_ns;
	struct distribution durations;
	const struct prof_capture_run *longest_in; /* or null */
	struct series by_call; /* of durations */
	struct series by_run; /* of the logarithms of their means */
	DECLARE_ARRAY(shares, struct share *);
	uint64_t last_ns; /* of a counter, as are the rest */
	double last, min, max;
};

/* One stream's part in a row. Its figures are of self time. */
struct share {
	struct name_row *row;
	uint32_t stream;
	uint64_t count;
	double sum, squares;
	uint64_t runs;
	double log_sum, log_squares; /* of the runs' means */
	double last_log, log_steps; /* and the squares of their changes */
	size_t cell; /* where its cell was last found */
};

/* One run's part in a share. */
struct cell {
	struct share *share;
	uint64_t count, self_count;
	double total_ns, self_ns;
};

struct tally_run {
	size_t index; /* in the reader */
	uint64_t first_ns, last_ns; /* of its records; first > last with none */
	bool inside, outside; /* the chosen time: it has records there */
	DECLARE_ARRAY(cells, struct cell);
};

struct tally_stream {
	struct source source;
	struct kind_feed *feed;
	uint32_t partial; /* kinds of which records may be missing */
	uint64_t runs; /* that have a time */
	DECLARE_ARRAY(longest, struct tally_run); /* longest first */
};

/* From a run's first record to its last. */
struct run_time {
	uint64_t first_ns, last_ns; /* first > last with no times */
	uint64_t ns; /* unknown if it is not chosen whole, or has no times */
	bool chosen;
};

struct tally {
	const struct prof_reader *reader;
	const struct choice *choice;
	DECLARE_ARRAY(rows, struct name_row *);
	struct tally_stream *streams;
	struct run_time *times; /* by run index */
	struct series by_run; /* of their logarithms */
	uint64_t runs; /* chosen */
	uint64_t excess; /* records past TALLY_NAMES */
	struct span_feed *spans;

	struct tally_run *run; /* of the buffer being read, or null */
	struct tally_run **open; /* by run index */
	void *tree; /* of rows */
	struct prof_map shares; /* row, stream: a share */
	struct prof_map cells; /* run, share: its place plus 1 */
};

/* @choice must outlive it. The caller closes it, even after a failure. */
int tally_open(const struct prof_reader *reader, const struct choice *choice,
	       struct tally **out);
void tally_close(struct tally *tally);

/* Null if there is none. */
struct name_row *tally_find(const struct tally *tally,
			    const struct row_key *key);
/* Adds the row if need be. Null with no memory. */
struct share *tally_share(struct tally *tally, uint32_t stream,
			  const struct row_key *key);

/* Takes a time of the current run, and says whether it is chosen. */
static inline bool tally_sees(struct tally *tally, uint64_t start_ns,
			      uint64_t end_ns)
{
	bool chosen = choice_has_time(tally->choice, start_ns, end_ns);
	struct tally_run *run = tally->run;

	if (!run)
		return chosen;
	run->inside |= chosen;
	run->outside |= !chosen;
	if (start_ns < run->first_ns)
		run->first_ns = start_ns;
	if (end_ns > run->last_ns)
		run->last_ns = end_ns;
	return chosen;
}

/* @added_ns is @ns less what its own name has counted. @self_ns may be unknown. */
int tally_add(struct tally *tally, struct share *share, uint64_t ns,
	      uint64_t added_ns, uint64_t self_ns);
/* Takes from the self time that was added earlier. */
void tally_carve(struct tally *tally, struct share *share, uint64_t ns);
void tally_level(struct name_row *row, uint64_t ns, double value);

/* Whether records of the row's kind may be missing, in any stream. */
bool tally_partial(const struct tally *tally, const struct row_key *key);

static inline const char *row_name(const struct name_row *row)
{
	return row->whole_name ?: row->key.name;
}

/* Its "kind", "name" and "category". */
json_t *row_json(const struct name_row *row);
/* The rows of a type with their figures, the largest first. */
json_t *rows_json(const struct tally *tally, enum row_type type,
		  bool of_threads);
/* For the first rows of "summary": each one's durations, as pairs of floor and count. */
json_t *histograms_json(const struct tally *tally, size_t most);
/* Gives @report its "summary", "instants", "counters", "spans" and "warnings". */
int tally_attach(const struct tally *tally, json_t **report);
/* Adds "@what: @count", unless that is 0. */
void warn_of(json_t **warnings, uint64_t count, const char *what);

/* kinds.c feeds it from kinds' roles. */
int kinds_take(struct tally *tally, uint32_t stream,
	       const struct prof_buffer *buffer);
int kinds_end_run(struct tally *tally, const struct prof_capture_run *run);
void kinds_finish(struct tally_stream *stream);

/* spans.c feeds it from threads' spans, in a walk that does @walk as well. */
int spans_walk(struct tally *tally, const struct prof_walk *walk);
void spans_attach(const struct tally *tally, json_t **report,
		  json_t **warnings);
void spans_free(struct span_feed *feed);

/* across.c: gives @report its "run_time" and "outliers". */
int across_attach(const struct tally *tally, json_t **report);
/* lag.c: the streams that are slower than the others in some name. */
json_t *lagging_json(const struct tally *tally);

#endif
