// SPDX-License-Identifier: MIT
#include <math.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/tally.h"

static int by_text(const void *left, const void *right)
{
	const struct row_key *a = left, *b = right;
	int order = ORDER(a->type, b->type) ?: strcmp(a->name, b->name);

	order = order ?: ORDER(a->of_threads, b->of_threads);
	order = order ?: strcmp(a->kind, b->kind);
	return order ?: strcmp(a->category, b->category);
}

static void free_row(void *node)
{
	struct name_row *row = node;

	array_for_each(share, &row->shares)
		free(*share);
	free(row->shares.at);
	distribution_free(&row->durations);
	series_free(&row->by_call);
	series_free(&row->by_run);
	free(row->whole_name);
	free((char *)row->key.name);
	free((char *)row->key.category);
	free(row);
}

struct name_row *tally_find(const struct tally *tally,
			    const struct row_key *key)
{
	struct name_row **found = tfind(key, &tally->tree, by_text);

	return found ? *found : NULL;
}

static struct name_row *add_row(struct tally *tally, const struct row_key *key)
{
	struct name_row *row = calloc(1, sizeof(*row));

	if (!row)
		return NULL;
	row->key = *key;
	row->key.name = strdup(key->name);
	row->key.category = strdup(key->category);
	if (!row->key.name || !row->key.category ||
	    !tsearch(row, &tally->tree, by_text)) {
		free_row(row);
		return NULL;
	}
	return array_push(&tally->rows, row) ? NULL : row;
}

struct share *tally_share(struct tally *tally, uint32_t stream,
			  const struct row_key *key)
{
	struct name_row *row = tally_find(tally, key) ?: add_row(tally, key);
	struct share *share;
	uint64_t *place;

	place = row ? prof_map_insert(&tally->shares, (uintptr_t)row, stream) :
		      NULL;
	if (!place)
		return NULL;
	if (*place)
		return (struct share *)(uintptr_t)*place;
	share = calloc(1, sizeof(*share));
	if (!share || array_push(&row->shares, share)) {
		free(share);
		return NULL;
	}
	share->row = row;
	share->stream = stream;
	*place = (uintptr_t)share;
	return share;
}

/* Of the current run. Null with no memory. */
static struct cell *cell_of(struct tally *tally, struct share *share)
{
	struct tally_run *run = tally->run;
	uint64_t *place;

	if (share->cell < run->cells.count &&
	    run->cells.at[share->cell].share == share)
		return &run->cells.at[share->cell];
	place = prof_map_insert(&tally->cells, run->index, (uintptr_t)share);
	if (!place)
		return NULL;
	if (!*place) {
		const struct cell fresh = { .share = share };

		if (array_push(&run->cells, fresh))
			return NULL;
		*place = run->cells.count;
	}
	share->cell = *place - 1;
	return &run->cells.at[share->cell];
}

int tally_add(struct tally *tally, struct share *share, uint64_t ns,
	      uint64_t added_ns, uint64_t self_ns)
{
	struct cell spare = {},
		    *cell = tally->run ? cell_of(tally, share) : &spare;
	struct name_row *row = share->row;

	if (!cell)
		return no_memory();
	if (!row->count++ || ns > row->durations.max)
		row->longest_in = tally->run ?
					  prof_reader_run(tally->reader,
							  tally->run->index) :
					  NULL;
	row->total_ns = add_capped(row->total_ns, added_ns);
	cell->count++;
	cell->total_ns += (double)ns;
	if (self_ns == PROF_UNKNOWN) {
		row->self_ns = PROF_UNKNOWN;
	} else {
		if (row->self_ns != PROF_UNKNOWN)
			row->self_ns = add_capped(row->self_ns, self_ns);
		cell->self_count++;
		cell->self_ns += (double)self_ns;
		share->count++;
		share->sum += (double)self_ns;
		share->squares += (double)self_ns * (double)self_ns;
	}
	return series_add(&row->by_call, (double)ns) ?:
		       distribution_add(&row->durations, ns);
}

void tally_carve(struct tally *tally, struct share *share, uint64_t ns)
{
	const uint64_t *place = NULL;

	if (tally->run)
		place = prof_map_find(&tally->cells, tally->run->index,
				      (uintptr_t)share);
	if (place && *place)
		tally->run->cells.at[*place - 1].self_ns -= (double)ns;
	if (share->row->self_ns != PROF_UNKNOWN)
		share->row->self_ns -= MIN(ns, share->row->self_ns);
	share->sum -= (double)ns;
}

void tally_level(struct name_row *row, uint64_t ns, double value)
{
	row->min = row->count ? fmin(row->min, value) : value;
	row->max = row->count ? fmax(row->max, value) : value;
	row->count++;
	if (ns >= row->last_ns) {
		row->last_ns = ns;
		row->last = value;
	}
}

static bool is_rows_kind(const struct prof_capture_stream *stream,
			 uint32_t kind, const struct row_key *key)
{
	if (key->of_threads)
		return kind_is_spans(stream, kind);
	return !strcmp(stream->kinds[kind].name, key->kind);
}

bool tally_partial(const struct tally *tally, const struct row_key *key)
{
	const struct prof_capture_info *info = prof_reader_info(tally->reader);

	for (size_t i = 0; i < info->streams; i++) {
		const struct tally_stream *own = &tally->streams[i];

		for (uint32_t kind = 0; kind < 32 && own->partial >> kind;
		     kind++)
			if (own->partial >> kind & 1 &&
			    kind < own->source.stream->nr_kinds &&
			    is_rows_kind(own->source.stream, kind, key))
				return true;
	}
	return !info->intact && !tally->choice->nr_runs;
}

static int enter_run(struct tally *tally, uint32_t stream, uint64_t serial)
{
	size_t index = prof_reader_run_index(tally->reader, stream, serial);

	tally->run = index == SIZE_MAX ? NULL : tally->open[index];
	if (index == SIZE_MAX || tally->run)
		return 0;
	tally->run = malloc(sizeof(*tally->run));
	if (!tally->run)
		return no_memory();
	*tally->run =
		(struct tally_run){ .index = index, .first_ns = PROF_UNKNOWN };
	tally->open[index] = tally->run;
	return 0;
}

static int take_buffer(void *context, uint32_t stream,
		       const struct prof_buffer *buffer)
{
	struct tally *tally = context;

	tally->run = NULL;
	if (!choice_has_buffer(tally->choice, buffer) ||
	    tally->streams[stream].source.stream->flags &
		    PROF_CAPTURE_AUXILIARY)
		return 0;
	return enter_run(tally, stream, buffer->serial) ?:
		       kinds_take(tally, stream, buffer);
}

/* Loss that no lane owns up to may be any kind's. */
static uint32_t partial_kinds(const struct prof_capture_stream *stream,
			      const struct prof_capture_run *run,
			      const struct prof_counts *lane)
{
	uint32_t kinds = 0;

	if (run->ledger.verdict == PROF_VERDICT_COMPLETE)
		return 0;
	if (run->ledger.verdict != PROF_VERDICT_LOSSY ||
	    run->flags & PROF_RUN_DAMAGED ||
	    run->ledger.counts.lost[PROF_LOST_UNACCOUNTED])
		return UINT32_MAX;
	for (uint32_t kind = 0; kind < stream->nr_kinds; kind++)
		for (uint32_t i = 0; i < stream->kinds[kind].lanes; i++, lane++)
			if (lane->produced != lane->delivered)
				kinds |= 1U << kind;
	return kinds ?: UINT32_MAX;
}

/* What a run lost may lie in the chosen time, though what came does not. */
static bool touches_choice(const struct tally *tally,
			   const struct prof_capture_run *about)
{
	const struct tally_run *run = tally->run;

	if (run->inside || !choice_is_timed(tally->choice))
		return true;
	if (about->begin_ns != PROF_UNKNOWN)
		return choice_has_time(tally->choice, about->begin_ns,
				       about->end_ns);
	return !run->outside ||
	       choice_has_time(tally->choice, run->first_ns, run->last_ns);
}

/* A mean of 0 comes from a coarse clock, and counts as the least that is not. */
static double log_mean(double sum, uint64_t count)
{
	return log(fmax(sum / (double)count, 1));
}

static int fold_cells(struct tally *tally)
{
	int err = 0;

	array_for_each(cell, &tally->run->cells) {
		struct share *share = cell->share;
		double mean;

		prof_map_take(&tally->cells, tally->run->index,
			      (uintptr_t)share);
		err = err   ?:
			      series_add(&share->row->by_run,
					 log_mean(cell->total_ns, cell->count));
		if (!cell->self_count)
			continue;
		mean = log_mean(cell->self_ns, cell->self_count);
		if (share->runs++)
			share->log_steps += pow(mean - share->last_log, 2);
		share->last_log = mean;
		share->log_sum += mean;
		share->log_squares += mean * mean;
	}
	return err;
}

/* Takes the run's cells, if it is among the stream's longest. */
static int rank_run(struct tally *tally, struct tally_stream *stream)
{
	struct tally_run *run = tally->run, *at;
	uint64_t ns = tally->times[run->index].ns;
	size_t i = stream->longest.count;

	if (array_push(&stream->longest, *run))
		return -ENOMEM;
	at = stream->longest.at;
	for (; i && tally->times[at[i - 1].index].ns < ns; i--)
		at[i] = at[i - 1];
	at[i] = *run;
	run->cells.at = NULL;
	if (stream->longest.count > TALLY_LONGEST)
		free(at[--stream->longest.count].cells.at);
	return 0;
}

static int time_run(struct tally *tally, struct tally_stream *stream)
{
	const struct tally_run *run = tally->run;
	struct run_time *time = &tally->times[run->index];

	time->first_ns = run->first_ns;
	time->last_ns = run->last_ns;
	time->chosen = run->inside || !choice_is_timed(tally->choice);
	tally->runs += time->chosen;
	if (run->outside || run->first_ns > run->last_ns)
		return 0;
	time->ns = run->last_ns - run->first_ns;
	stream->runs++;
	return series_add(&tally->by_run, log_mean((double)time->ns, 1)) ?:
		       rank_run(tally, stream);
}

static void free_run(struct tally *tally, size_t index)
{
	if (tally->open[index])
		free(tally->open[index]->cells.at);
	free(tally->open[index]);
	tally->open[index] = NULL;
	tally->run = NULL;
}

static int end_run(void *context, const struct prof_capture_run *run,
		   const struct prof_counts *lanes)
{
	struct tally *tally = context;
	struct tally_stream *stream = &tally->streams[run->stream];
	int err;

	if (!choice_has_run(tally->choice, run->ledger.run))
		return 0;
	err = enter_run(tally, run->stream, run->ledger.serial);
	if (!tally->run)
		return err;
	err = kinds_end_run(tally, run);
	if (touches_choice(tally, run))
		stream->partial |=
			partial_kinds(stream->source.stream, run, lanes);
	err = err ?: fold_cells(tally);
	err = err ?: time_run(tally, stream);
	free_run(tally, tally->run->index);
	return err;
}

int tally_open(const struct prof_reader *reader, const struct choice *choice,
	       struct tally **out)
{
	const struct prof_capture_info *info = prof_reader_info(reader);
	struct tally *tally = calloc(1, sizeof(*tally));
	const struct prof_walk walk = { sizeof(walk), take_buffer, end_run,
					tally };
	int err;

	*out = tally;
	if (!tally)
		return no_memory();
	tally->reader = reader;
	tally->choice = choice;
	tally->streams = calloc(info->streams + 1, sizeof(*tally->streams));
	tally->times = calloc(info->runs + 1, sizeof(*tally->times));
	tally->open = calloc(info->runs + 1, sizeof(struct tally_run *));
	if (!tally->streams || !tally->times || !tally->open)
		return no_memory();
	for (size_t i = 0; i < info->streams; i++)
		source_init(&tally->streams[i].source, reader, i);
	for (size_t i = 0; i < info->runs; i++)
		tally->times[i] =
			(struct run_time){ PROF_UNKNOWN, 0, PROF_UNKNOWN };
	err = spans_walk(tally, &walk);
	for (size_t i = 0; i < info->streams; i++)
		kinds_finish(&tally->streams[i]);
	return err;
}

void tally_close(struct tally *tally)
{
	const struct prof_capture_info *info;

	if (!tally)
		return;
	info = prof_reader_info(tally->reader);
	for (size_t i = 0; tally->open && i < info->runs; i++)
		free_run(tally, i);
	for (size_t i = 0; tally->streams && i < info->streams; i++) {
		array_for_each(run, &tally->streams[i].longest)
			free(run->cells.at);
		free(tally->streams[i].longest.at);
	}
	spans_free(tally->spans);
	series_free(&tally->by_run);
	prof_map_free(&tally->shares);
	prof_map_free(&tally->cells);
	tdestroy(tally->tree, free_row);
	free(tally->rows.at);
	free(tally->open);
	free(tally->times);
	free(tally->streams);
	free(tally);
}
